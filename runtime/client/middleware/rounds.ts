import * as codecs from '../../../generated/codecs.js';
import { InputRequiredResult, type InputResponses, type Result } from '../../../generated/index.js';
import { LocalError } from '../../protocol/errors.js';
import { isComplete, RELAYING } from '../../protocol/messages.js';
import { andThen, type MaybePromise } from '../../util/promises.js';
import { quote } from '../../util/text.js';
import { backOff, sleep } from '../../util/waits.js';
import type { ClientCall, ClientMiddleware, RoundOptions } from '../call.js';
import type { ClientConfig } from '../config.js';
import { askUser, checkQuestions } from '../elicitation.js';
import { markDigits } from '../exact-numbers.js';
import { abortError, decodeReceived } from '../failures.js';

/** Hands a result to the extension that added its `resultType`. Returns `undefined` if no extension did. */
type Follow = (result: Result, call: ClientCall) => MaybePromise<Result> | undefined;

/** Decodes a call's last result, after following it if it is an extension's. */
function conclude(result: Result, call: ClientCall, follow: Follow): MaybePromise<Result> {
  const { method, descriptor } = call;
  if (RELAYING in call.options) {
    markDigits(result);
    if (!isComplete(result)) return result;
  }
  if (isComplete(result)) return decodeReceived(descriptor.result, result, `result of ${method}`) as Result;
  const following = follow(result, call);
  if (!following) {
    throw new LocalError(
      'invalid-response',
      `The server answered ${method} with the resultType ${quote(String(result.resultType))}, which is not valid here.`,
    );
  }
  return andThen(following, (followed) =>
    followed.resultType === result.resultType ? followed : conclude(followed, call, follow),
  );
}

/**
 * Answers the server's requests for input, and sends the call again until its result is complete.
 * @see https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/mrtr#client-requirements-basic-workflow
 */
export function withRounds(config: ClientConfig, follow: Follow): ClientMiddleware {
  return (next) => async (first) => {
    const options: RoundOptions = first.options;
    for (let round = 0, call = first; ; round++) {
      const result = await next(call);
      if (result.resultType !== InputRequiredResult.resultType || !call.descriptor.acceptsInput)
        return conclude(result, call, follow);

      const asked = decodeReceived(codecs.InputRequiredResult, result, 'request for input');
      const { inputRequests = {}, requestState } = asked;
      checkQuestions(config, inputRequests, options);
      if (options.manual) return result;
      if (round >= config.limits.maxInputRounds) {
        throw new LocalError(
          'limit',
          `The server still wanted input after ${round} rounds (maxInputRounds).`,
        );
      }
      let inputResponses: InputResponses | undefined;
      if (Object.keys(inputRequests).length > 0)
        inputResponses = await askUser(config, inputRequests, options);
      // No user slows down a round without questions, so a pause does.
      else await sleep(backOff(round, 100, 2000), [options.signal, config.closed], abortError);
      call = { ...first, params: { ...first.params, inputResponses, requestState } };
    }
  };
}
