import { Document, visit } from 'yaml';
import { escapeControls } from '#terminal';

/** A value as lines of YAML. Text with control characters is quoted, so that they can be escaped. */
export function toYamlLines(value: object, version: '1.1' | '1.2' = '1.2'): string[] {
  const document = new Document(value, { version, aliasDuplicateObjects: false });
  visit(document, {
    Scalar(_, node) {
      if (typeof node.value === 'string' && escapeControls(node.value) !== node.value)
        node.type = 'QUOTE_DOUBLE';
    },
  });
  return document
    .toString({ lineWidth: 0, doubleQuotedAsJSON: true })
    .replace(/\n$/, '')
    .split('\n');
}
