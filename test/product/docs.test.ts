import { expect, test } from 'vitest';
import { builtInChecks } from '#checks';
import { openApiDocument } from '#contract';
import { settingDefinitions } from '#runtime/settings';

// `npm run docs` rewrites these files from their schemas.

test('the OpenAPI file follows the contract, and its references resolve', async () => {
  const document = openApiDocument();
  const text = `${JSON.stringify(document, null, 2)}\n`;
  await expect(text).toMatchFileSnapshot('../../docs/openapi.json');
  const referenced = [...text.matchAll(/"\$ref": "(.*)"/g)].map(([, path]) => path);
  const defined = Object.keys(document.components.schemas).map(
    (name) => `#/components/schemas/${name}`,
  );
  expect(new Set(referenced)).toEqual(new Set(defined));
});

test('the settings page follows the definitions', async () => {
  const rows = Object.values(settingDefinitions).map(
    ({ variable, secret, default: fallback, about }) =>
      `| \`${variable}\`${secret ? ' (secret)' : ''} | ${fallback ? `\`${fallback}\`` : ''} | ${about}. |`,
  );
  await expect(`# Settings

Each setting is a variable and a flag of \`rollcall serve\`: \`ROLLCALL_PROBE_INTERVAL\` is \`--probe-interval\`.
The flag wins. A secret can also come from a file, as in \`DATABASE_URL_FILE\` or \`--database-url-file\`.
Durations are written \`500ms\`, \`5s\`, \`2h\` or \`30d\`. A bad setting stops the start and says what is expected.

Give every process of one registry the same settings, apart from its roles, address, ports, location and partitions.

| Setting | Default | Meaning |
| --- | --- | --- |
${rows.join('\n')}
`).toMatchFileSnapshot('../../docs/settings.md');
});

test('the page of the built-in checks follows their list', async () => {
  const sections = builtInChecks.map(({ type, about, rights }) => {
    const needs = rights.map(({ verbs, resources, resourceNames, namespace }) => {
      const named = resourceNames ? ` named ${resourceNames.join(' and ')}` : '';
      return `\`${verbs}\` on ${resources.join(' and ')}${named}${namespace ? ` in \`${namespace}\`` : ''}`;
    });
    return `## ${type}

| | |
| --- | --- |
| True when | ${about.summary} |
| Reason when False | \`${about.reason}\` |
| Severity | ${about.severity} |
| Rights | ${needs.join('; ') || 'None'} |

${about.remedy}
`;
  });
  await expect(`# Built-in checks

Look up a failing check here to see what to do. [Checks](checks.md) explains when each runs, and what it ignores.

${sections.join('\n')}`).toMatchFileSnapshot('../../docs/built-in-checks.md');
});
