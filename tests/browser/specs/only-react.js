// The page of the React tests alone, for the other versions and builds of React.

import './mocha.js';
import { cleanUp } from '../kit.js';
import './suspense.jsx';

// In development, React 18 also throws at the window what a boundary catches.
const runner = window.Mocha.Runner.prototype;
const { _uncaught } = runner;
runner._uncaught = function (error) {
  if (error.name !== 'PagefillError') _uncaught.call(this, error);
};

window.afterEach(cleanUp);
