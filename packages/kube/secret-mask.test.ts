import fc from 'fast-check';
import { expect, test } from 'vitest';
import { SecretMask } from './secret-mask.ts';

const TOKEN = 'tototoken-0123456789';

test('a token is overwritten wherever the chunks are cut, and nothing else changes', () => {
  const piece = fc.constantFrom(TOKEN, btoa(TOKEN), 'to', 'tototoken-0', ' ', '"}\n');
  const property = fc.property(fc.array(piece), fc.integer({ min: 1, max: 40 }), (pieces, size) => {
    const text = pieces.join('');
    const mask = new SecretMask(TOKEN);
    const chunks = text.match(new RegExp(`[^]{1,${size}}`, 'g')) ?? [];
    const passed =
      chunks.map((chunk) => String(mask.push(Buffer.from(chunk)))).join('') + mask.end();
    const hide = (found) => 'x'.repeat(found.length);
    expect(passed).toBe(
      text.replaceAll(TOKEN, hide).replaceAll(btoa(TOKEN).replace(/=+$/, ''), hide),
    );
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
