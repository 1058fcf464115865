import { Composer, isAlias, isCollection, isNode, isPair, Lexer, Parser, type CST } from 'yaml';
import { KubeconfigRefused } from './kubeconfig-refused.ts';

const MAX_DEPTH = 64;
const MAX_ANCHORS_AND_ALIASES = 500;
/** A real kubeconfig is mostly base64, and has far fewer tokens than this for its size. */
const BYTES_PER_TOKEN = 16;

const refuse = (cause: string) =>
  new KubeconfigRefused(
    `The kubeconfig ${cause}. Send the output of "kubectl config view --raw --flatten --minify".`,
  );

function tokenize(text: string, maxTokens: number): CST.Token[] {
  const parser = new Parser();
  const tokens: CST.Token[] = [];
  let count = 0;
  for (const lexeme of new Lexer().lex(text)) {
    tokens.push(...parser.next(lexeme));
    // An escape counts as a token, since each bad one costs the parser an error object.
    count += lexeme.startsWith('"') ? lexeme.split('\\').length : 1;
    if (count > maxTokens) throw refuse(`has more than ${maxTokens} YAML tokens`);
    if (parser.stack.length > MAX_DEPTH) throw refuse(`is nested more than ${MAX_DEPTH} deep`);
    if (tokens.at(-1)?.type === 'error') break;
  }
  return [...tokens, ...parser.end()];
}

/** Counts the values that aliases stand for without expanding them. A cycle counts as endless. */
function checkAliases(root: unknown, maxValues: number): void {
  const sizes = new Map<string, number>();
  let references = 0;
  function sizeOf(node: unknown): number {
    if (isPair(node)) return sizeOf(node.key) + sizeOf(node.value);
    if (!isNode(node)) return 0;
    if (isAlias(node) || node.anchor) references += 1;
    if (isAlias(node)) return sizes.get(node.source) ?? 0;
    if (node.anchor) sizes.set(node.anchor, Infinity);
    const children: unknown[] = isCollection(node) ? node.items : [];
    const size = children.reduce<number>((sum, child) => sum + sizeOf(child), 1);
    if (node.anchor) sizes.set(node.anchor, size);
    return size;
  }
  if (sizeOf(root) > maxValues || references > MAX_ANCHORS_AND_ALIASES) {
    throw refuse('has too many YAML aliases, or aliases that expand too far (an alias bomb)');
  }
}

/**
 * The first document of a YAML or JSON text, at a cost bounded by `maxBytes`. Numbers stay text,
 * as written. The parser's own messages quote the source, so only their line is passed on.
 */
export function readYaml(text: string, maxBytes: number): unknown {
  if (Buffer.byteLength(text) > maxBytes) {
    throw refuse(`is over the size limit of ${maxBytes / 2 ** 20} MiB`);
  }
  const maxTokens = maxBytes / BYTES_PER_TOKEN;
  const composer = new Composer({
    schema: 'failsafe',
    customTags: ['null', 'bool'],
    merge: true,
    // A collection as a key would be written out again at each level of nesting.
    stringKeys: true,
    // The check for repeated keys is quadratic. As in kubectl, the last one wins.
    uniqueKeys: false,
    logLevel: 'silent',
  });
  for (const document of composer.compose(tokenize(text, maxTokens), true, text.length)) {
    const [error] = document.errors;
    if (error) {
      const line = text.slice(0, error.pos[0]).split('\n').length;
      throw refuse(
        `is not YAML: see line ${line} (${error.code.toLowerCase().replace(/_/g, ' ')})`,
      );
    }
    checkAliases(document.contents, maxTokens);
    try {
      const value: unknown = document.toJS({ maxAliasCount: -1 });
      if (value !== null) return value;
    } catch {
      throw refuse('is not YAML: an alias or a merge key refers to nothing that it can use');
    }
  }
  return null;
}
