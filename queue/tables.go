package queue

import (
	"context"
	"fmt"
	"strings"

	"cartouche/layer/driver"
	"cartouche/layer/postgres"
	"cartouche/sdo"
)

// A message is written once. Each of its consumers has a narrow row of deliveries,
// which is all that changes. Times are microseconds since 1970, by the database's clock.
//
// A delivery is in one of two partial indexes, so that neither search meets rows it
// cannot use: the ready ones in order of rank, place and nudge, and the others by
// due, the time of their next move. One that is ready and can expire is in both.
const commonTables = `
create table cartouche_queues (name {name} primary key, definition text not null, batches bigint not null default 0);
create table cartouche_messages (id {id} not null primary key, queue text not null, kind text not null, priority bigint not null,
	correlation {name}, sender text, exception_queue text, payload text, raw {bytes});
create index cartouche_messages_labelled on cartouche_messages (correlation) where correlation is not null;
create table cartouche_deliveries (message {id} not null, rank bigint not null, place bigint not null, nudge bigint not null,
	state bigint not null, size bigint not null, enqueued bigint not null, due bigint, expires bigint, attempts bigint, lease bigint,
	consumed bigint, shared boolean not null, blocking boolean, queue {name} not null, consumer {name} not null, recipient {name} not null,
	original_queue text, reason text, primary key (message, recipient));
create index cartouche_deliveries_ready on cartouche_deliveries (queue, consumer, rank, place, nudge) where state = 0;
create index cartouche_deliveries_due on cartouche_deliveries (queue, due) where due is not null;
create index cartouche_deliveries_blocking on cartouche_deliveries (queue, consumer) where blocking;
create view cartouche_queued as select d.queue, {hex} as id, recipient as consumer,
	case state when 1 then 'waiting' when 2 then 'leased' when 3 then 'processed' when 0 then
		case when original_queue is null then 'ready' else 'expired' end end as state,
	priority, correlation, sender, {time}enqueued{/time} as enqueued, {time}case when state < 3 then due end{/time} as due,
	{time}consumed{/time} as consumed, coalesce(attempts, 0) as attempts, original_queue, reason, kind, {payload} as payload, raw, rank, place, nudge
	from cartouche_deliveries d join cartouche_messages on id = message;`

// The values of a delivery's state. They are spelled out in SQL, where partial indexes need them so.
const (
	stateReady = iota
	stateWaiting
	stateLeased
	stateProcessed
)

// batchBits is the room for one batch's places. It is also in cartouche_enqueue.
const batchBits = 17

const (
	// Vacuum goes by a count of dead rows, however many wait, and never takes the lock that truncating needs.
	eagerVacuum = ` set (autovacuum_vacuum_scale_factor = 0.01, autovacuum_vacuum_threshold = 10000,
		autovacuum_vacuum_cost_delay = 0, vacuum_truncate = off, vacuum_index_cleanup = on);`
	postgresTables = `
create sequence cartouche_batches;
create table cartouche_arrivals (queue text collate "C" not null, xid bigint not null default txid_current(),
	rank bigint, place bigint, due bigint, at bigint not null);
alter table cartouche_arrivals replica identity full;
create index cartouche_arrivals_recent on cartouche_arrivals (queue, xid);
alter table cartouche_messages` + eagerVacuum + `
alter table cartouche_deliveries` + eagerVacuum + `
create function cartouche_enqueue(queue text, payload json, priority integer default 0, delay interval default '0',
	correlation text default null, recipients text[] default null) returns text language plpgsql set search_path from current as $$
#variable_conflict use_variable
declare
	q jsonb := (select definition from cartouche_queues where name = queue for key share);
	id uuid := gen_random_uuid();
	now bigint := ` + postgres.Now + `;
	due bigint := case when delay > '0' then now + extract(epoch from delay) * 1000000 end;
	rank bigint := case q->>'order' when 'priority' then priority else 0 end;
	place bigint := nextval('cartouche_batches') << 17;
begin
	if q is null then
		raise 'there is no queue named %', queue;
	elsif q ?| '{enqueue_stopped,exception}' then
		raise 'queue % is closed to enqueue', queue;
	elsif q->>'payload' <> 'json' or q ?| '{schema,grouped}' or recipients is null and q @? '$.subscribers[*].rule' then
		raise 'SQL can enqueue only to a queue of JSON with no schema, groups or rules, and % is not one', queue;
	elsif payload is null or octet_length(payload::text) > 128 << 20 or octet_length(correlation) > 128 then
		raise 'a payload is JSON of at most 128 MiB, and a correlation has at most 128 bytes';
	elsif not q ? 'multiple' then
		if recipients is not null then
			raise 'queue % has one consumer, so a message cannot name recipients', queue;
		end if;
		recipients := '{""}';
	else
		recipients := coalesce(recipients, array(select s->>'name' from jsonb_array_elements(q->'subscribers') s));
		if cardinality(recipients) not between 1 and 1024 or exists (select from unnest(recipients) r where octet_length(r) not between 1 and 128) then
			raise 'a message for queue % needs 1 to 1024 subscribers or recipients, with names of 1 to 128 bytes', queue;
		end if;
	end if;
	insert into cartouche_messages (id, queue, kind, priority, correlation, payload) values (id, queue, 'json', priority, correlation, payload);
	insert into cartouche_deliveries (message, rank, place, nudge, state, size, enqueued, due, shared, queue, consumer, recipient)
		select distinct id, rank, place, 0, (due is not null)::int, octet_length(payload::text), now, due, cardinality(recipients) > 1, queue, r, r
		from unnest(recipients) r;
	insert into cartouche_arrivals (queue, rank, place, due, at) values (queue, rank, place, due, now);
	perform pg_notify('` + channel + `', queue);
	return replace(id::text, '-', '');
end $$`
)

func (qs *Queues) createTables(ctx context.Context, conn driver.Tx) error {
	if exists, err := conn.Exists(ctx, "cartouche_queues"); exists || err != nil {
		return err
	}
	beforeTime, afterTime, _ := strings.Cut(fmt.Sprintf(qs.sql.TimeText, "{}"), "{}")
	sql := strings.NewReplacer(
		"{name}", qs.sql.BytewiseText, "{id}", qs.sql.UUID, "{bytes}", conn.TypeName(sdo.Binary),
		"{hex}", fmt.Sprintf(qs.sql.UUIDText, "id"), "{payload}", fmt.Sprintf(qs.sql.AsJSON, "payload"),
		"{time}", beforeTime, "{/time}", afterTime,
	).Replace(commonTables)
	if qs.pg != nil {
		sql += postgresTables
	}
	return conn.Exec(ctx, sql)
}
