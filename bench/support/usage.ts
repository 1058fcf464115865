import { readdirSync, readFileSync, readlinkSync } from 'node:fs';

/** Linux reports CPU time to programs in hundredths of a second. */
const MS_PER_TICK = 10;

function readProcess(pid: string) {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    // The name before these fields may itself hold spaces and brackets.
    const fields = stat
      .slice(stat.lastIndexOf(')') + 2)
      .split(' ')
      .map(Number);
    const [user, system, childrenUser, childrenSystem] = fields.slice(11);
    return [
      { pid: Number(pid), parent: fields[1], ticks: user + system + childrenUser + childrenSystem },
    ];
  } catch (error) {
    if (error.code === 'ENOENT' || error.code === 'ESRCH') return [];
    throw error;
  }
}

/** User and system CPU so far, in ms, of a process and its descendants, living and ended. */
export function cpuMs(pid: number) {
  const all = readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap(readProcess);
  const ticksOf = (root) =>
    all
      .filter(({ parent }) => parent === root.pid)
      .reduce((sum, child) => sum + ticksOf(child), root.ticks);
  const root = all.find((entry) => entry.pid === pid);
  if (!root) throw new Error(`Process ${pid} has ended.`);
  return ticksOf(root) * MS_PER_TICK;
}

/** Returns a function that gives the CPU, in ms, that each named process has used since. */
export function startCpuMeter(pids: Record<string, number>) {
  const start = Object.entries(pids).map(([name, pid]) => ({ name, pid, before: cpuMs(pid) }));
  return () =>
    Object.fromEntries(start.map(({ name, pid, before }) => [name, cpuMs(pid) - before]));
}

/** A process's resident memory in MB: now, or at its peak. */
export function memoryMb(pid: number, measure: 'VmRSS' | 'VmHWM' = 'VmRSS') {
  const status = readFileSync(`/proc/${pid}/status`, 'utf8');
  return (Number(status.match(`${measure}:\\s*(\\d+)`)[1]) * 1024) / 1e6;
}

/** How many TCP connections a process holds to an IPv4 address. */
export function socketsTo(pid: number, address: string) {
  const hex = Buffer.from(address.split('.').reverse().map(Number)).toString('hex').toUpperCase();
  const own = new Set(
    readdirSync(`/proc/${pid}/fd`).map((fd) => readlinkSync(`/proc/${pid}/fd/${fd}`)),
  );
  return readFileSync('/proc/net/tcp', 'utf8')
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter((fields) => fields[2]?.startsWith(hex) && own.has(`socket:[${fields[9]}]`)).length;
}
