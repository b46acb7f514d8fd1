import {
  CancelTaskRequest,
  CancelTaskResult,
  CreateTaskResult,
  GetTaskRequest,
  GetTaskResult,
  TaskStatusNotification,
  UpdateTaskRequest,
  UpdateTaskResult,
  type TaskSubscriptionNotifications,
  type UpdateTaskRequestParams,
} from '../../../../generated/extensions/tasks/index.js';
import { InvalidParamsError, type RequestDescriptor } from '../../../index.js';
import { isVisible, requireScopes, type Context, type FollowUps } from '../../../server/extension.js';
import { isObject } from '../../../util/json.js';
import { requireTasks } from './creation.js';
import type { TaskRecord } from './record.js';
import type { TaskRecords } from './records.js';
import { answered, ended } from './transitions.js';
import type { TaskWorker } from './worker.js';

/** Responses under keys that are not open must be ignored, so each is checked only once it is found to be wanted. */
const LENIENT_UPDATE: RequestDescriptor<UpdateTaskRequestParams, UpdateTaskResult> = {
  ...UpdateTaskRequest,
  params: {
    ...UpdateTaskRequest.params,
    decode(value) {
      const params = value as UpdateTaskRequestParams;
      const given: unknown = params.inputResponses;
      UpdateTaskRequest.params.decode(isObject(given) ? { ...params, inputResponses: {} } : params);
      return params;
    },
  },
};

/** How a task is followed up, for a server that passes one through a mount. */
export const taskFollowUps: FollowUps = {
  resultType: CreateTaskResult.resultType,
  key: GetTaskRequest.nameParam,
  requests: [GetTaskRequest, LENIENT_UPDATE, CancelTaskRequest],
  listen: {
    filter: 'taskIds' satisfies keyof TaskSubscriptionNotifications,
    method: TaskStatusNotification.method,
  },
  notFound: 'The task was not found. It may have expired.',
};

/** Returns nothing for another caller's task, or one whose tool is now hidden from them, just as for an unknown id. */
export async function readOwnTask(
  records: TaskRecords,
  taskId: string,
  ctx: Context,
): Promise<TaskRecord | undefined> {
  const record = await records.read(taskId);
  if (!record || record.caller?.id !== ctx.auth?.id) return undefined;
  return isVisible(records.server.getTool(record.tool) ?? {}, ctx) ? record : undefined;
}

export function addTaskMethods(records: TaskRecords, worker: TaskWorker): void {
  const { server } = records;

  async function authorise(taskId: string, ctx: Context): Promise<TaskRecord> {
    requireTasks(ctx);
    const record = await readOwnTask(records, taskId, ctx);
    if (!record) throw new InvalidParamsError(taskFollowUps.notFound);
    // Scopes are checked only now, since a refusal over scopes tells that the task exists.
    requireScopes(ctx, record.scopes);
    return record;
  }

  server.handle(GetTaskRequest, async ({ taskId }, ctx) => {
    const record = await authorise(taskId, ctx);
    if (!record.live && !ctx.signal.aborted) records.release(taskId);
    return new GetTaskResult(records.describe(record));
  });

  server.handle(LENIENT_UPDATE, async ({ taskId, inputResponses }, ctx) => {
    const known = await authorise(taskId, ctx);
    if (known.live) await records.change(taskId, (record) => answered(record, inputResponses), known);
    return new UpdateTaskResult();
  });

  server.handle(CancelTaskRequest, async ({ taskId }, ctx) => {
    const known = await authorise(taskId, ctx);
    const after = known.live
      ? await records.change(taskId, (record) => ended(record, { status: 'cancelled' }), known)
      : known;
    worker.cancel(taskId);
    // A client need not poll a task that it has cancelled.
    if (after?.state.status === 'cancelled') records.release(taskId);
    return new CancelTaskResult();
  });
}
