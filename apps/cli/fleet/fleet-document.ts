import { dirname } from 'node:path';
import { isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments, visit } from 'yaml';
import type { Document } from 'yaml';
import { fileLabel, readText, STDIN } from '../read-text.ts';

export type Path = PropertyKey[];

export interface Located<Entry> {
  name: string;
  path: Path;
  entry: Entry;
}

const MAX_PROBLEMS_SHOWN = 50;
const MAX_ALIAS_USES = 50_000;

/** Where in the source the value at a path starts, or the nearest thing around it that exists. */
function offsetOf(node: unknown, [step, ...rest]: Path): number | undefined {
  if (isSeq(node) && typeof step === 'number') {
    const item = node.items[step];
    return offsetOf(item, rest) ?? (isNode(item) ? item.range?.[0] : undefined);
  }
  if (!isMap(node)) return undefined;
  const pair = node.items.find(({ key }) => isScalar(key) && key.value === step);
  return isNode(pair?.key) ? (offsetOf(pair.value, rest) ?? pair.key.range?.[0]) : undefined;
}

const isBlank = ({ contents }: Document): boolean =>
  contents === null || (isScalar(contents) && contents.value === null);

/** A parsed fleet file. It collects the problems found in it, each with its line number. */
export class FleetDocument {
  /** The folder that relative paths start from. */
  readonly folder: string;
  /** The file's contents. Every scalar but null is text, so `1.10` and `no` stay as written. */
  readonly value: unknown;
  readonly #label: string;
  readonly #lines = new LineCounter();
  readonly #root: unknown;
  readonly #problems: { line: number; message: string }[] = [];

  static async read(file: string): Promise<FleetDocument> {
    return new FleetDocument(file, await readText(file));
  }

  private constructor(file: string, text: string) {
    this.folder = file === STDIN ? '.' : dirname(file);
    this.#label = fileLabel(file);
    const [document, another] = parseAllDocuments(text, {
      schema: 'failsafe',
      customTags: ['null'],
      merge: true,
      lineCounter: this.#lines,
      // The library's own check is quadratic.
      uniqueKeys: false,
      logLevel: 'silent',
      prettyErrors: false,
    }).filter((each) => each.errors.length > 0 || !isBlank(each));
    if (!document) throw new Error(`${this.#label} is empty, so nothing was changed.`);
    this.#root = document.contents;

    // The parser's own messages may quote the source, and with it a secret.
    for (const { pos, code } of document.errors.slice(0, 1)) {
      this.#reportAt(pos[0], `this is not YAML (${code.toLowerCase().replaceAll('_', ' ')})`);
    }
    if (another) this.#reportAt(another.range[0], 'a second YAML document starts here; join them');
    this.throwProblems();
    this.#checkKeysAndAliases(document);
    this.throwProblems();
    try {
      this.value = document.toJS({ maxAliasCount: MAX_ALIAS_USES });
    } catch {
      this.#reportAt(
        0,
        'its aliases expand too far, or "<<" is given something other than a mapping',
      );
    }
    this.throwProblems();
  }

  #checkKeysAndAliases(document: Document): void {
    const anchors = new Set<string>();
    visit(document, {
      Alias: (_, { source, range }) => {
        if (!anchors.has(source)) this.#reportAt(range?.[0], 'this alias has no anchor before it');
      },
      Value: (_, node) => {
        if (node.anchor) anchors.add(node.anchor);
        const seen = new Set<unknown>();
        for (const key of isMap(node) ? node.items.map((pair) => pair.key).filter(isScalar) : []) {
          if (seen.has(key.value)) this.#reportAt(key.range?.[0], 'this key is given twice');
          seen.add(key.value);
        }
      },
    });
  }

  #reportAt(offset: number | undefined, message: string): void {
    this.#problems.push({ line: this.#lines.linePos(offset ?? 0).line, message });
  }

  report(path: Path, message: string): void {
    this.#reportAt(offsetOf(this.#root, path), message);
  }

  /** Gives each entry of a section its place in the file, and reports names that are repeated. */
  locate<Entry extends { name: string }>(section: string, entries: Entry[]): Located<Entry>[] {
    const names = new Set<string>();
    return entries.map((entry, index) => {
      const { name } = entry;
      if (names.has(name)) this.report([section, index, 'name'], `${name} is listed twice`);
      names.add(name);
      return { name, path: [section, index], entry };
    });
  }

  /** Throws everything reported so far, if anything was. */
  throwProblems(): void {
    if (this.#problems.length === 0) return;
    const lines = this.#problems
      .sort((a, b) => a.line - b.line)
      .slice(0, MAX_PROBLEMS_SHOWN)
      .map(({ line, message }) => `${this.#label}, line ${line}: ${message}`);
    const more = this.#problems.length - lines.length;
    if (more > 0) lines.push(`And ${more} more.`);
    throw new Error([...lines, 'Nothing was changed.'].join('\n'));
  }
}
