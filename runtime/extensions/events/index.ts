export * from '../../../generated/extensions/events/index.js';
