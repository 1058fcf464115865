import type { Server } from 'node:https';
import type { Registry } from '#registry';
import { servingCertificate } from '#registry/gateway';
import { repeat } from '#runtime';

const RELOAD_MS = 10 * 60_000;

export interface ServedCertificate {
  /** The CA that clients are to trust now, in base64. Undefined for the system's roots. */
  caData: () => string | undefined;
  stop: () => Promise<void>;
}

/** Gives the TLS server its certificate, and loads it again every 10 minutes. */
export async function serveCertificate(
  registry: Registry,
  server: Server,
): Promise<ServedCertificate> {
  let currentCa: string | undefined;
  async function load(): Promise<void> {
    const { caData, ...pair } = await servingCertificate(registry);
    server.setSecureContext(pair);
    currentCa = caData;
  }
  await load();
  const reload = repeat('load the certificate', RELOAD_MS, registry.log, load, {
    immediately: false,
  });
  return { caData: () => currentCa, stop: () => reload.stop() };
}
