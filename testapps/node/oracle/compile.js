// compile.js ADDON TYPESCRIPT: type-checks a program against TypeScript's standard library, under the addon.
const [addon, typescript] = process.argv.slice(2);
const ts = require(typescript);
const fs = require('fs');

fs.writeFileSync('input.ts', 'export const sizes = new Map(Array.from(document.images, (image) => [image.src, 1]));');
process.dlopen({ exports: {} }, addon);
const program = ts.createProgram(['input.ts'], { target: ts.ScriptTarget.ES2020, declaration: true, types: [] });
if (ts.getPreEmitDiagnostics(program).length > 0) throw new Error('input.ts does not compile');
program.emit();
