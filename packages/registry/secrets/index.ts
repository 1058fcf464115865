export { forgetKey, listKeys, requireKeys, reseal } from './keys.ts';
