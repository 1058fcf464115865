import { isDeepStrictEqual } from 'node:util';
import type { V1PolicyRule } from '@kubernetes/client-node';
import { messageOf } from '#terminal';
import { MANAGED_BY, type Role } from './account-objects.ts';
import { describeObject, type LocalCluster, type NamedObject } from './local-cluster.ts';

const partsOf = ({ apiGroups, resources, resourceNames, verbs }: V1PolicyRule): unknown[] => [
  apiGroups,
  resources,
  resourceNames,
  verbs,
];

/** Makes Rollcall's objects in a cluster, and remembers what it made. */
export class OwnedObjects {
  readonly created: NamedObject[] = [];
  /** The roles that existed, and got more rules. */
  readonly extended: NamedObject[] = [];
  readonly #local: LocalCluster;

  constructor(local: LocalCluster) {
    this.#local = local;
  }

  async create<Made extends NamedObject>(object: Made): Promise<Made> {
    const made = await this.#local.create(object);
    this.created.push(object);
    return made;
  }

  /**
   * Creates an object unless it exists, and then returns the existing one. Throws if Rollcall did
   * not make that, since it may carry rights that were never meant for Rollcall.
   */
  async ensure<Wanted extends NamedObject>(object: Wanted): Promise<Wanted | undefined> {
    const found = await this.#local.read(object);
    if (!found) await this.create(object);
    if (!found || found.metadata.labels?.[MANAGED_BY] === 'rollcall') return found;
    throw new Error(
      `${describeObject(object)} exists and was not made by Rollcall. ` +
        `Delete it, or hand it over with the label ${MANAGED_BY}=rollcall.`,
    );
  }

  /** The same, and it adds the rules that an existing role lacks. */
  async ensureRules(role: Role): Promise<void> {
    const found = await this.ensure(role);
    const rules = found?.rules ?? [];
    const missing = (role.rules ?? []).filter(
      (wanted) => !rules.some((rule) => isDeepStrictEqual(partsOf(rule), partsOf(wanted))),
    );
    if (!found || missing.length === 0) return;
    const extended: Role = { ...found, rules: [...rules, ...missing] };
    await this.#local.replace(extended);
    this.extended.push(role);
  }

  /** Removes objects, newest first, and returns a sentence for each that stayed. */
  async remove(objects: NamedObject[]): Promise<string[]> {
    const failures: string[] = [];
    for (const object of objects.toReversed()) {
      await this.#local.delete(object).catch((error: unknown) => failures.push(messageOf(error)));
    }
    return failures;
  }
}
