// Everything that events keep in Redis, and the one script that changes it. These names are the stored format:
//
//   PREFIX:events:log:NAME    a stream. An entry's id is its position, and its one field is "v1" with the event's JSON
//   PREFIX:events:heads       a hash of each log's last position, which outlives the log
//   PREFIX:events:bytes       a hash of each log's size
//   PREFIX:events:webhook:ID  a hash: record, progress, owner, the ticket that is its job's id, and the worker that has it
//   PREFIX:events:webhooks    the ids by their time of expiry, and under PREFIX:events:owner:DIGEST those of one user
//
// The script is given only the prefix as its key. On a cluster that holds the hash tag, so all keys are in its slot.

export type EventOperation = 'append' | 'read' | 'write' | 'claim' | 'save' | 'delete';

/** A message on the channel is one of these letters, and then a type's name or a subscription's id. */
export const APPENDED = 'e';
export const CHANGED = 'w';

export const EVENT_SCRIPT = `
local prefix, operation, channel, subject = KEYS[1], ARGV[1], ARGV[2], ARGV[3]
local log, heads, sizes = prefix .. ':log:' .. subject, prefix .. ':heads', prefix .. ':bytes'
local webhook, webhooks = prefix .. ':webhook:' .. subject, prefix .. ':webhooks'

local function now()
  local time = redis.call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

local function whole(number) return string.format('%.0f', number) end

local function timeOf(position) return tonumber(string.match(position, '^%d+')) end

local function ownedBy(owner) return prefix .. ':owner:' .. redis.sha1hex(owner) end

-- Where an ACL forbids the channel, the other replicas find out at their next look.
local function announce(kind) redis.pcall('PUBLISH', channel, kind .. subject) end

if operation == 'append' then
  local text, retentionMs, maxBytes = ARGV[4], tonumber(ARGV[5]), tonumber(ARGV[6])
  local head = redis.call('HGET', heads, subject) or '0-0'
  local time = math.max(now(), timeOf(head))
  local position = whole(time) .. '-' .. whole(string.match(head, '%d+$') + 1)
  local bytes = #text + (redis.call('EXISTS', log) == 1 and redis.call('HGET', sizes, subject) or 0)
  redis.call('XADD', log, position, 'v1', text)
  while true do
    local oldest = redis.call('XRANGE', log, '-', '+', 'COUNT', 1)[1]
    if not oldest or (bytes <= maxBytes and time - timeOf(oldest[1]) <= retentionMs) then break end
    redis.call('XDEL', log, oldest[1])
    bytes = bytes - #oldest[2][2]
  end
  redis.call('HSET', heads, subject, position)
  redis.call('HSET', sizes, subject, whole(bytes))
  redis.call('PEXPIRE', log, ARGV[5])
  announce('${APPENDED}')
  return 1
end

-- It returns the head, and then each entry's position and text. Small steps keep large events out of Lua's memory.
if operation == 'read' then
  local after, count, bytes = ARGV[4], tonumber(ARGV[5]), tonumber(ARGV[6])
  local found = { redis.call('HGET', heads, subject) or '0-0' }
  while count > 0 and bytes > 0 do
    local entries = redis.call('XRANGE', log, '(' .. after, '+', 'COUNT', math.min(count, 32))
    for _, entry in ipairs(entries) do
      if entry[2][1] ~= 'v1' then return redis.error_reply('It holds events in a later format than this release reads.') end
      if bytes > 0 then
        after, count, bytes = entry[1], count - 1, bytes - #entry[2][2]
        found[#found + 1] = after
        found[#found + 1] = entry[2][2]
      end
    end
    if #entries < 32 then break end
  end
  return found
end

-- It returns the subscription's ticket, or the name of the limit that is in the way.
if operation == 'write' then
  local record, progress, owner, ticket, ttlMs = ARGV[4], ARGV[5], ARGV[6], ARGV[7], ARGV[8]
  local owned, time = ownedBy(owner), now()
  local kept = redis.call('HGET', webhook, 'ticket')
  if not kept then
    for _, limit in ipairs({ { owned, ARGV[10], 'maxWebhooksPerUser' }, { webhooks, ARGV[9], 'maxWebhooks' } }) do
      if redis.call('ZCOUNT', limit[1], '(' .. whole(time), '+inf') >= tonumber(limit[2]) then return limit[3] end
    end
    redis.call('HSET', webhook, 'progress', progress, 'owner', owner, 'ticket', ticket)
  end
  redis.call('HSET', webhook, 'record', record)
  redis.call('PEXPIRE', webhook, ttlMs)
  for _, index in ipairs({ owned, webhooks }) do
    redis.call('ZREMRANGEBYSCORE', index, '-inf', whole(time))
    redis.call('ZADD', index, whole(time + ttlMs), subject)
    if redis.call('PTTL', index) < tonumber(ttlMs) then redis.call('PEXPIRE', index, ttlMs) end
  end
  announce('${CHANGED}')
  return kept or ticket
end

-- From now on, a worker that was taken for dead can store nothing.
if operation == 'claim' then
  if redis.call('HGET', webhook, 'ticket') ~= ARGV[5] then return false end
  redis.call('HSET', webhook, 'worker', ARGV[4])
  return redis.call('HMGET', webhook, 'record', 'progress')
end

local worker, owner, record = unpack(redis.call('HMGET', webhook, 'worker', 'owner', 'record'))
if not record or (ARGV[4] and worker ~= ARGV[4]) then return false end

if operation == 'save' then
  redis.call('HSET', webhook, 'progress', ARGV[5])
  return record
end

redis.call('DEL', webhook)
redis.call('ZREM', webhooks, subject)
redis.call('ZREM', ownedBy(owner), subject)
announce('${CHANGED}')
return 1`;
