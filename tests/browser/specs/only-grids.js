// The page of the grids' tests alone, for the oldest versions that the package allows.

import './mocha.js';
import { cleanUp } from '../kit.js';
import './grids.jsx';

window.afterEach(cleanUp);
