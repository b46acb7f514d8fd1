import { eventContract } from './contract.js';

eventContract(() => undefined);
