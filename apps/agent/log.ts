export type Log = (level: 'info' | 'warn', msg: string, fields?: object) => void;

/** One JSON object a line, as the server writes them. */
export const jsonLog: Log = (level, msg, fields) =>
  console.log(JSON.stringify({ level, time: new Date().toISOString(), ...fields, msg }));

export const messageOf = (error: unknown): string =>
  error instanceof Error ? error.message : String(error);
