import { createHash } from 'node:crypto';
import { setImmediate as yieldToOthers } from 'node:timers/promises';
import {
  nameSchema,
  parseInput,
  type Registration,
  registrationSchema,
  RollcallError,
  type SourceState,
} from '#contract';
import { KubeconfigRefused } from '#kube';
import { type Principal, principalOf } from '../../access/principal.ts';
import { unlimited } from '../../access/rights.ts';
import type { Entry } from '../../bridge/sources/entry.ts';
import { system } from '../../store/write.ts';
import { readConnection } from '../plan-registration.ts';

/** An entry that has been read and checked, as far as that goes without its cluster. */
export interface Importable {
  body: Registration;
  server: string;
  caData: string | undefined;
  /** Changes with the body. */
  digest: string;
}

type Reading = Importable | { problem: string };

/** An entry, the name that it wants, and what it holds. */
export type Candidate = { entry: Entry; name: string } & Reading;

/** A name that its prefix makes too long is cut. */
const withPrefix = (prefix: string | undefined, name: string): string =>
  prefix ? (prefix + name).slice(0, 63).replace(/-+$/, '') : name;

/** A source imports with every check that an admin's request meets. */
export const importerOf = (org: string): Principal =>
  principalOf(system(org, 'bridge'), unlimited('admin', 'none'));

/** Reads a source's entries. Keys and certificates are slow to parse, so each version is read once. */
export class CandidateReader {
  readonly #parts: Parameters<typeof readConnection>[0];
  readonly #org: string;
  readonly #source: SourceState;
  #known = new Map<string, { version: string; reading: Reading }>();

  constructor(parts: Parameters<typeof readConnection>[0], org: string, source: SourceState) {
    this.#parts = parts;
    this.#org = org;
    this.#source = source;
  }

  async read(entries: Entry[]): Promise<Candidate[]> {
    const known = this.#known;
    this.#known = new Map();
    const candidates: Candidate[] = [];
    for (const entry of entries) {
      const { object, version, skip } = entry;
      const name = withPrefix(this.#source.namePrefix, entry.name);
      if (skip) {
        candidates.push({ entry, name, problem: skip });
        continue;
      }
      const last = known.get(object);
      const reading = last?.version === version ? last.reading : await this.#readOne(entry, name);
      this.#known.set(object, { version, reading });
      candidates.push({ entry, name, ...reading });
    }
    return candidates;
  }

  async #readOne(entry: Entry, name: string): Promise<Reading> {
    await yieldToOthers();
    try {
      parseInput(nameSchema, name, `name, ${name.slice(0, 128)}`);
      const labels = { ...entry.labels, ...this.#source.labels };
      const fields = { name, labels, ...(this.#source.impersonate && { impersonate: true }) };
      const body = parseInput(registrationSchema, { ...fields, ...entry.read() }, 'entry');
      const { server = '', caData } =
        (await readConnection(this.#parts, importerOf(this.#org), body)) ?? {};
      const digest = createHash('sha256').update(JSON.stringify(body)).digest('base64');
      return { body, server, caData, digest };
    } catch (error) {
      const isSafeToShow = error instanceof RollcallError || error instanceof KubeconfigRefused;
      return { problem: isSafeToShow ? error.message : 'It is malformed. Write it again.' };
    }
  }
}
