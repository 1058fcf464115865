/** The ConfigMaps of one namespace in a real cluster. The namespace is created unless `missing`. */
export async function mapsIn({ api }, namespace: string, { missing = false } = {}) {
  const path = `/api/v1/namespaces/${namespace}/configmaps`;
  const createNamespace = () =>
    api('POST', '/api/v1/namespaces', { metadata: { name: namespace } });
  if (!missing) await createNamespace();
  return {
    namespace,
    createNamespace,
    create: (name: string, value = '1', metadata = {}) =>
      api('POST', path, { metadata: { name, ...metadata }, data: { value } }),
    set: (name: string, value: string) => api('PATCH', `${path}/${name}`, { data: { value } }),
    get: (name: string) => api('GET', `${path}/${name}`),
    remove: (name: string) => api('DELETE', `${path}/${name}`),
    /** Each one's `data.value`, by name. */
    async values() {
      const { items } = await api('GET', path);
      return Object.fromEntries(items.map(({ metadata, data }) => [metadata.name, data?.value]));
    },
  };
}
