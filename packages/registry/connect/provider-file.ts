import { type Provider, providerFileSchema } from '#kube';
import { parseSettingFile } from '../setting-file.ts';

export const readProviders = (path: string | undefined): Provider[] =>
  path ? parseSettingFile('ROLLCALL_PROVIDER_FILE', path, providerFileSchema).providers : [];
