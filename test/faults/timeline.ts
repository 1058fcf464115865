import { loadavg } from 'node:os';

const TIME = /\d{4}-\d\d-\d\dT[\d:.]+Z/;

/** The steps of one run, which make a failure readable. On an overloaded machine even simulated clusters time out, so each has the load. */
export function startTimeline() {
  const steps: { time: string; name: string; load: number }[] = [];
  const note = (name: string) =>
    void steps.push({ time: new Date().toISOString(), name, load: loadavg()[0] });
  note('start');

  function withStep(finding: string) {
    const [at = ''] = TIME.exec(finding) ?? [];
    const step = steps.findLast(({ time }) => time <= at);
    return step ? `${finding} Step: ${step.name}.` : finding;
  }

  return {
    note,
    toString: () =>
      steps.map(({ time, name, load }) => `${time} ${name} (load ${load.toFixed(1)})\n`).join(''),
    /** Names the step of each finding, and folds those that differ only in their numbers. */
    summarise(findings: string[]) {
      const kinds = new Map<string, string[]>();
      for (const finding of findings.map(withStep)) {
        const kind = finding.replace(/\d+/g, '');
        kinds.set(kind, [...(kinds.get(kind) ?? []), finding]);
      }
      return [...kinds.values()].map(([first, ...rest]) =>
        rest.length > 0 ? `${first} (${rest.length} more like it)` : first,
      );
    },
  };
}
