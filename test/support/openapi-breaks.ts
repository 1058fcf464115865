const UPPER_BOUNDS = ['maximum', 'maxLength', 'maxItems'];
const LOWER_BOUNDS = ['minimum', 'minLength', 'minItems'];

/** The forms that a schema allows, each with one type, and with references followed. */
function formsOf(schema, document) {
  if (schema.$ref)
    return formsOf(document.components.schemas[schema.$ref.split('/').at(-1)], document);
  const choices = schema.anyOf ?? schema.oneOf;
  if (choices) return choices.flatMap((choice) => formsOf(choice, document));
  return [schema.type].flat().map((type) => ({ ...schema, type }));
}

const valuesOf = (form) => form.enum ?? ('const' in form ? [form.const] : undefined);
const missing = (wanted = [], found = []) => wanted.filter((one) => !found.includes(one));

/** What a request could send before, and cannot now. */
function narrowings(old, now) {
  return [
    ...missing(now.required, old.required).map((name) => `${name} is newly required`),
    ...UPPER_BOUNDS.filter((key) => now[key] < (old[key] ?? Infinity)).map((key) => `lower ${key}`),
    ...LOWER_BOUNDS.filter((key) => now[key] > (old[key] ?? -Infinity)).map(
      (key) => `higher ${key}`,
    ),
    ...(now.pattern && !old.pattern && !valuesOf(old) ? ['a new pattern'] : []),
    ...(valuesOf(now) && !valuesOf(old) ? ['only some values are left'] : []),
  ];
}

/** What in the `current` OpenAPI document would break a program written against `released`. */
export function breakingChanges(released, current): string[] {
  function compareForms(old, now, at, isRequest) {
    const lost = valuesOf(now) ? missing(valuesOf(old), valuesOf(now)) : [];
    const own = [
      ...lost.map((value) => `the value ${value} is gone`),
      ...(isRequest
        ? narrowings(old, now)
        : missing(old.required, now.required).map((name) => `${name} may now be absent`)),
    ];
    return [
      ...own.map((change) => `${at}: ${change}`),
      ...Object.entries(old.properties ?? {}).flatMap(([name, schema]) =>
        compare(schema, now.properties?.[name], `${at}.${name}`, isRequest),
      ),
      ...['items', 'additionalProperties']
        .filter((key) => typeof old[key] === 'object')
        .flatMap((key) => compare(old[key], now[key], `${at}[]`, isRequest)),
    ];
  }

  function compare(oldSchema, newSchema, at, isRequest) {
    if (!newSchema) return [`${at} is gone`];
    const [olds, nows] = [formsOf(oldSchema, released), formsOf(newSchema, current)];
    const typesOf = (forms) => forms.map(({ type }) => type);
    const surprises = isRequest ? [] : missing(typesOf(nows), typesOf(olds));
    return [
      ...surprises.map((type) => `${at} may now be ${type}`),
      ...olds.flatMap((old) => {
        const [closest] = nows
          .filter(({ type }) => type === old.type)
          .map((now) => compareForms(old, now, at, isRequest))
          .sort((one, other) => one.length - other.length);
        return closest ?? [`${at} can no longer be ${old.type}`];
      }),
    ];
  }

  const compareContent = (old, now, at, isRequest) =>
    Object.entries(old?.content ?? {}).flatMap(([type, { schema }]) =>
      compare(schema, now?.content?.[type]?.schema, at, isRequest),
    );

  function compareOperations(old, now, at) {
    if (!now) return [`${at} is gone`];
    const nameOf = (parameter) => `${parameter.in} ${parameter.name}`;
    const requiredOf = ({ parameters = [], requestBody }) => [
      ...parameters.filter(({ required }) => required).map(nameOf),
      ...(requestBody?.required ? ['body'] : []),
    ];
    return [
      ...(old.operationId === now.operationId ? [] : [`${at} has another operationId`]),
      ...missing(requiredOf(now), requiredOf(old)).map((name) => `${at} ${name} is newly required`),
      ...(old.parameters ?? []).flatMap((parameter) => {
        const kept = now.parameters?.find((other) => nameOf(other) === nameOf(parameter));
        return compare(parameter.schema, kept?.schema, `${at} ${nameOf(parameter)}`, true);
      }),
      ...compareContent(old.requestBody, now.requestBody, `${at} body`, true),
      ...Object.entries(old.responses).flatMap(([status, reply]) =>
        compareContent(reply, now.responses[status], `${at} ${status}`, false),
      ),
    ];
  }

  return Object.entries(released.paths).flatMap(([path, operations]) =>
    Object.entries(operations).flatMap(([method, old]) =>
      compareOperations(old, current.paths[path]?.[method], `${method} ${path}`),
    ),
  );
}
