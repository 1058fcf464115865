import { z } from 'zod';
import { parseJson } from '#kube';

const PROTOBUF_MAGIC = Buffer.from('k8s\0');
/** The numbers of the fields `raw`, `spec` and `namespace`, each inside the one before. */
const PROTOBUF_PATH = [2, 2, 1];
const LENGTH_DELIMITED = 2;

const reviewSchema = z.object({ spec: z.object({ namespace: z.string() }) });

/** A field of a protobuf message that holds only strings and messages. Empty if it is not there. */
function fieldOf(message: Buffer, wanted: number): Buffer {
  let at = 0;
  function varint(): number {
    let value = 0;
    for (let scale = 1, byte = 0x80; byte >= 0x80; scale *= 0x80) {
      byte = message[at++] ?? 0;
      value += (byte & 0x7f) * scale;
    }
    return value;
  }
  let found = message.subarray(0, 0);
  while (at < message.length) {
    const tag = varint();
    if (tag % 8 !== LENGTH_DELIMITED) break;
    const length = varint();
    if (tag >> 3 === wanted) found = message.subarray(at, at + length);
    at += length;
  }
  return found;
}

/**
 * The namespace that a SelfSubjectRulesReview asks about, which the answer does not repeat. kubectl
 * sends protobuf, and other clients JSON. Empty for any other encoding.
 */
export function reviewedNamespace(body: Buffer): string {
  if (!body.subarray(0, PROTOBUF_MAGIC.length).equals(PROTOBUF_MAGIC))
    return parseJson(reviewSchema, body.toString())?.spec.namespace ?? '';
  return PROTOBUF_PATH.reduce(fieldOf, body.subarray(PROTOBUF_MAGIC.length)).toString();
}
