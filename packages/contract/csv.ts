/**
 * csv-stringify's options for a file that a spreadsheet opens correctly. Excel needs the BOM to read
 * UTF-8, and splits at semicolons in some countries. Text that starts like a formula gets a `'`.
 */
export const csvOptions = {
  bom: true,
  record_delimiter: '\r\n',
  escape_formulas: true,
  quoted_match: /[;\t\r\n]/,
};
