import js from '@eslint/js';
import globals from 'globals';

const MARKUP_FROM_TEXT = ['innerHTML', 'outerHTML', 'insertAdjacentHTML', 'srcdoc'];

export default [
  js.configs.recommended,
  {
    rules: {
      eqeqeq: ['error', 'always', { null: 'ignore' }],
      'no-eval': 'error',
      'no-implied-eval': 'error',
      'no-new-func': 'error',
      'no-restricted-properties': ['error', ...MARKUP_FROM_TEXT.map((property) => ({ property }))],
      'no-shadow': 'error',
      'no-unused-vars': ['error', { argsIgnorePattern: '^_' }],
      'prefer-const': 'error',
    },
  },
  { files: ['web/**'], languageOptions: { globals: globals.browser } },
  // They run in Node.js, and hand functions to the browser.
  { files: ['tests/**', 'bench/**'], languageOptions: { globals: { ...globals.browser, ...globals.node } } },
];
