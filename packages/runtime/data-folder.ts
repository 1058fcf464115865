import { randomBytes } from 'node:crypto';
import { closeSync, existsSync, mkdirSync, openSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** Creates the folder and holds it against other processes. The system drops the lock on any exit. */
export async function lockDataFolder(folder: string): Promise<() => void> {
  const { tryLock } = await import('fs-native-extensions');
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const descriptor = openSync(join(folder, 'lock'), 'a', 0o600);
  if (tryLock(descriptor)) return () => closeSync(descriptor);
  closeSync(descriptor);
  throw new Error(
    `Another Rollcall process is using ${folder}, and the embedded database serves only one. ` +
      'Stop it first, or set ROLLCALL_DATA_DIR to another folder.',
  );
}

/** Writes a file whole or not at all, for its owner's eyes only. */
export function writePrivateFile(path: string, text: string): void {
  writeFileSync(`${path}.new`, `${text}\n`, { mode: 0o600, flush: true });
  renameSync(`${path}.new`, path);
}

/** The path of a file that holds 32 random bytes, generated on first use. */
export function generatedSecretFile(path: string, encoding: 'base64' | 'hex'): string {
  if (!existsSync(path)) writePrivateFile(path, randomBytes(32).toString(encoding));
  return path;
}
