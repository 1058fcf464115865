/** A server's output as objects. Throws, with the line, if one is not JSON. */
export const logLines = (server: { output(stream?: string): string }) =>
  ['stdout', 'stderr']
    .flatMap((stream) => server.output(stream).split('\n').slice(0, -1))
    .map((line) => {
      try {
        return JSON.parse(line);
      } catch {
        throw new Error(`This line is not JSON: ${line}`);
      }
    });

export const errorLines = (server) =>
  logLines(server).filter(({ level }) => level === 'error' || level === 'fatal');
