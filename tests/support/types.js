import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import ts from 'typescript';

/** What strict TypeScript says of `sources`, by file name, against the built package. */
export function typeErrors(sources) {
  rmSync('build/checked', { recursive: true, force: true });
  mkdirSync('build/checked');
  const paths = Object.entries(sources).map(
    ([name, text]) => (writeFileSync(`build/checked/${name}`, text), `build/checked/${name}`),
  );
  const { options } = ts.convertCompilerOptionsFromJson(
    {
      strict: true,
      target: 'ES2022',
      module: 'NodeNext',
      moduleDetection: 'force',
      jsx: 'react-jsx',
      skipLibCheck: true,
      types: [],
      noEmit: true,
    },
    '.',
  );
  return ts.getPreEmitDiagnostics(ts.createProgram(paths, options)).map(({ file, start, messageText }) => {
    return `${file?.fileName}:${file?.getLineAndCharacterOfPosition(start).line + 1}: ${ts.flattenDiagnosticMessageText(messageText, ' ')}`;
  });
}
