/** Whether an Authorization header can carry this text. */
export const isToken = (text: string): boolean => /^[ -~]{1,65536}$/.test(text);
