export { answerOn, type AppParts, serverOptions } from './app.ts';
