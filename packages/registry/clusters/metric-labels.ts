import type { Labels } from '#contract';

/** A cluster's labels as Prometheus's, named `label_<key>`. Of keys that give one name, the last wins. */
export const metricLabels = (labels: Labels): Labels =>
  Object.fromEntries(
    Object.entries(labels)
      .filter(([, value]) => value !== '')
      .sort(([one], [other]) => (one < other ? -1 : 1))
      .map(([key, value]) => [`label_${key.replace(/\W/g, '_')}`, value]),
  );
