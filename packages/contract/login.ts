import { z } from 'zod';

/** Where the issuer sends a browser back to, below Rollcall's URL. */
export const CALLBACK_PATH = '/auth/callback';

const ticketSchema = z.string().max(64 * 1024);

export const browserLoginRequestSchema = z.strictObject({
  redirectUri: z
    .url({ protocol: /^https?$/ })
    .max(2048)
    .endsWith(CALLBACK_PATH)
    .describe(`Rollcall's URL, as the browser reaches it, and ${CALLBACK_PATH}`),
  port: z
    .int()
    .min(1024)
    .max(65_535)
    .optional()
    .describe("A port of 127.0.0.1 that gets the issuer's answer. Without it, the console does."),
});
export type BrowserLoginRequest = z.output<typeof browserLoginRequestSchema>;

export const browserLoginSchema = z.object({
  url: z.string().describe('The page to open'),
  state: z.string().describe('Ignore an answer that has another'),
  ticket: z.string().describe('Keep it secret, and send it with the answer'),
});
export type BrowserLogin = z.infer<typeof browserLoginSchema>;

export const loginAnswerSchema = z.strictObject({
  ticket: ticketSchema,
  answer: z.string().max(16_384).describe("The query string of the issuer's redirect"),
});

export const deviceLoginSchema = z.object({
  url: z.string().describe('The page on which to enter the code'),
  urlWithCode: z.string().optional(),
  userCode: z.string(),
  interval: z.number().describe('Seconds to wait before each poll'),
  ticket: z.string(),
});
export type DeviceLogin = z.infer<typeof deviceLoginSchema>;

export const deviceTicketSchema = z.strictObject({ ticket: ticketSchema });

export const sessionTokensSchema = z.object({
  token: z.string().describe('A bearer token'),
  expiresIn: z.number().describe('Seconds until it should be refreshed'),
  refreshToken: z.string().optional().describe('Absent if the issuer gave none'),
});
export type SessionTokens = z.infer<typeof sessionTokensSchema>;

export const devicePollSchema = z.object({
  tokens: sessionTokensSchema.optional().describe('Absent until the person has signed in'),
  slowDown: z.boolean().optional().describe('Add 5 seconds to the interval'),
});
export type DevicePoll = z.infer<typeof devicePollSchema>;

export const refreshRequestSchema = z.strictObject({ refreshToken: ticketSchema });
