/** Its message names the cause and the remedy, and never quotes a secret. */
export class KubeconfigRefused extends Error {
  override readonly name = 'KubeconfigRefused';
}
