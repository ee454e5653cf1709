// Starts the page. Modules cannot import each other from inside one file, so each becomes a blob, and its
// imports are pointed at the blobs of the others. Hence two rules: file names are unique, and there are no cycles.
{
  /** @type {Map<string, string>} */
  const addresses = new Map();

  /** @type {(name: string) => string} */
  const addressOf = (name) => {
    if (!addresses.has(name)) {
      const source = document.querySelector(`script[data-module="${name}"]`)?.textContent ?? '';
      const linked = source.replace(/ from '[./\w]*\/(\w+)\.js';$/gm, (_, other) => ` from '${addressOf(other)}';`);
      const blob = new Blob([linked, `\n//# sourceURL=${name}.js`], { type: 'text/javascript' });
      addresses.set(name, URL.createObjectURL(blob));
    }
    return addresses.get(name) ?? '';
  };

  import(addressOf('main')).catch((error) => {
    document.body.textContent = `This page could not start. It needs a browser from 2023 or later. (${error})`;
  });
}
