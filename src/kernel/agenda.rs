//! The clock and all that is pending: scheduling, cancelling and taking the next event.
//!
//! A cancelled or rescheduled event leaves a stale entry in the list. It is skipped when it comes
//! up, and all are purged whenever they outnumber the live ones, so memory stays flat.

use bevy_ecs::entity::Entity;

use super::{
    Action, Cause, Order, RunError, Target, Time, When,
    chain::{Chain, Depth},
    list::{Entry, EventList, Link, Rank},
    payload::{Kind, Kinds, Parcel, Payload},
    tickets::{EventHandle, Ticket, Tickets},
    when::Cadence,
};

/// The target of an event that is for the model as a whole.
pub const MODEL: Entity = Entity::PLACEHOLDER;

/// An event that has left the list and is about to be handled.
#[derive(Clone, Copy)]
pub struct Fired {
    pub target: Entity,
    pub parcel: Parcel,
}

#[derive(Default)]
pub struct Agenda {
    pub now: Time,
    pub kinds: Kinds,
    /// A handler reports back to the driver once this many events have fired.
    pub report_at: u64,
    pub stop_requested: bool,
    pub failure: Option<Box<RunError>>,
    pub list: EventList,
    pub tickets: Tickets,
    stale: usize,
    pub scheduled: u64,
    /// How many events have left the list, stale ones aside.
    pub fired: u64,
    /// The latest repeating event to fire, with the value of `fired` at that moment.
    repeated: (u64, EventHandle),
    pub chain: Chain,
}

impl Agenda {
    pub fn pending(&self) -> usize {
        self.list.len() - self.stale
    }

    pub fn bytes(&self) -> usize {
        self.list.bytes() + self.tickets.bytes()
    }

    /// Schedules a one-off event that nobody will refer to. `when` restates `time`.
    #[inline(always)]
    pub fn post<E: Action>(
        &mut self,
        time: Time,
        when: impl FnOnce() -> When,
        target: Entity,
        event: E,
    ) {
        if let Some(parcel) = self.kinds.pack_quickly(&event)
            && let Some(entry) = self.plain_entry(time, target, parcel)
            && self.list.try_push(entry)
        {
            return;
        }
        std::hint::cold_path();
        self.post_slowly(when(), target, event);
    }

    #[inline(never)]
    pub fn post_slowly<E: Action>(&mut self, when: When, target: Entity, event: E) {
        let parcel = self.kinds.pack(event);
        let time = when.first_time(self.now).ok().filter(|_| when.is_plain());
        match time.and_then(|time| self.plain_entry(time, target, parcel)) {
            Some(entry) => self.list.push(entry),
            None => _ = self.schedule(when, target, parcel),
        }
    }

    /// The entry for an event that is neither in the past nor, which needs tracking, at present.
    #[inline(always)]
    fn plain_entry(&mut self, time: Time, target: Entity, event: Parcel) -> Option<Entry> {
        // As integers, the bits of negative times lie below 0 and those of NaN above infinity.
        let bits = |time: f64| time.to_bits() as i64;
        (bits(time.get()) > bits(self.now.get()) && bits(time.get()) < bits(f64::INFINITY)).then(
            || {
                self.scheduled += 1;
                Entry::plain(
                    time,
                    Rank::plain(self.scheduled, event.kind),
                    target,
                    event.payload,
                )
            },
        )
    }

    #[inline(never)]
    pub fn schedule(&mut self, when: When, target: Entity, event: Parcel) -> EventHandle {
        let Some(time) = self.check(when, target, event) else {
            self.kinds.discard(event);
            return EventHandle::default();
        };
        let rank = self.next_rank(event.kind);
        let ticket = self.tickets.insert(Ticket {
            rank,
            first_rank: rank,
            time,
            target,
            payload: event.payload,
            order: when.order.unwrap_or_default(),
            depth: Depth::default(),
            cadence: (when.period).map(|period| Box::new(Cadence::new(time, period))),
        });
        self.enlist(ticket);
        self.tickets.handle(ticket)
    }

    #[inline]
    pub fn cancel(&mut self, handle: EventHandle) -> bool {
        let pending = self.tickets.named(handle).is_some();
        if pending {
            let ticket = self.tickets.remove(handle.ticket);
            self.kinds.discard(ticket.parcel());
            self.note_stale();
        }
        pending
    }

    pub fn reschedule(&mut self, handle: EventHandle, when: When) -> bool {
        let Some((target, event)) = self
            .tickets
            .named(handle)
            .map(|it| (it.target, it.parcel()))
        else {
            return false;
        };
        let Some(time) = self.check(when, target, event) else {
            return false;
        };
        let rank = self.next_rank(event.kind);
        self.tickets.set_rank(handle.ticket, rank);
        let ticket = &mut self.tickets[handle.ticket];
        let period = (when.period).or(ticket.cadence.as_ref().map(|cadence| cadence.period));
        ticket.time = time;
        ticket.order = when.order.unwrap_or(ticket.order);
        ticket.cadence = period.map(|period| Box::new(Cadence::new(time, period)));
        self.enlist(handle.ticket);
        self.note_stale();
        true
    }

    #[inline]
    pub fn time_of(&self, handle: EventHandle) -> Option<Time> {
        self.tickets.named(handle).map(|ticket| ticket.time)
    }

    /// The time and kind of the next event.
    #[inline(always)]
    pub fn peek(&mut self) -> Option<(Time, Kind)> {
        loop {
            let entry = self.list.first()?;
            if self.tickets.target_of(entry).is_some() {
                return Some((entry.time, entry.rank.kind()));
            }
            self.list.remove_first();
            self.stale -= 1;
        }
    }

    /// Takes the event that [`peek`](Self::peek) has just shown, and moves the clock to it.
    #[inline(always)]
    pub fn fire(&mut self) -> Fired {
        let entry = self.take_first();
        match entry.link() {
            Link::Target(target) => {
                self.chain.start();
                let parcel = entry.parcel();
                Fired { target, parcel }
            }
            Link::Ticket(ticket) => {
                let (kind, (target, payload)) = (entry.rank.kind(), self.fire_tracked(ticket));
                let parcel = Parcel { kind, payload };
                Fired { target, parcel }
            }
        }
    }

    /// Takes the next event if it is of this kind and due by `until`.
    #[inline(always)]
    pub fn fire_if(&mut self, kind: Kind, until: Time) -> Option<(Entity, Payload)> {
        if let Some(entry) = self.list.first_at_hand() {
            if entry.rank.is_plain(kind) && entry.time <= until {
                let entry = self.take_first();
                self.chain.start();
                return Some((entry.plain_target(), entry.payload));
            }
            if entry.rank.kind() != kind {
                return None;
            }
        }
        std::hint::cold_path();
        self.fire_slowly_if(kind, until)
    }

    #[inline(never)]
    fn fire_slowly_if(&mut self, kind: Kind, until: Time) -> Option<(Entity, Payload)> {
        self.peek()
            .filter(|next| next.1 == kind && next.0 <= until)?;
        let fired = self.fire();
        Some((fired.target, fired.parcel.payload))
    }

    #[inline(always)]
    fn take_first(&mut self) -> Entry {
        let entry = self.list.remove_first();
        self.now = entry.time;
        self.fired += 1;
        entry
    }

    /// Ends the repeats, if any, of the event that has just fired.
    #[cold]
    pub fn end_repeats(&mut self) {
        if self.repeated.0 == self.fired {
            self.cancel(self.repeated.1);
        }
    }

    /// The targets of up to `count` events that are likely to fire after the next `skip`.
    #[inline]
    pub fn upcoming_targets(&self, skip: usize, count: usize) -> impl Iterator<Item = Entity> {
        (self.list.upcoming(skip, count).iter()).filter_map(|entry| self.tickets.target_of(entry))
    }

    /// The event that is likely to fire after the next `skip`, if it is a small `E`. It may have
    /// been cancelled.
    #[cfg(feature = "tables")]
    #[inline]
    pub fn upcoming<E: Action>(&self, skip: usize) -> Option<E> {
        let entry = self.list.upcoming(skip, 1).first()?;
        self.kinds.peek(entry.parcel())
    }

    /// The first `count` pending events, in firing order.
    pub fn first_pending(&self, count: usize) -> impl Iterator<Item = (Time, Order, Fired)> {
        let mut live: Vec<_> = (self.list.iter())
            .filter_map(|entry| Some((entry, self.tickets.target_of(entry)?)))
            .collect();
        if count < live.len() {
            live.select_nth_unstable(count);
            live.truncate(count);
        }
        live.sort_unstable();
        live.into_iter().map(|(entry, target)| {
            let parcel = entry.parcel();
            (entry.time, entry.order(), Fired { target, parcel })
        })
    }

    /// Ends the run after the present event. Only the first failure is kept.
    #[cold]
    pub fn fail(&mut self, event: String, target: Entity, cause: Cause) {
        self.report_at = 0;
        self.failure.get_or_insert_with(|| {
            Box::new(RunError {
                event,
                target: Target::unnamed(target),
                time: self.now,
                cause,
            })
        });
    }

    #[inline]
    fn next_rank(&mut self, kind: Kind) -> Rank {
        self.scheduled += 1;
        Rank::tracked(self.scheduled, kind)
    }

    /// The event's first time, or `None` after failing the run.
    #[inline]
    fn check(&mut self, when: When, target: Entity, event: Parcel) -> Option<Time> {
        let cause = match (when.first_time(self.now), when.period) {
            (Err(time), _) => Cause::InvalidTime(time),
            (_, Some(period)) if !(period > 0.0 && period.is_finite()) => {
                Cause::InvalidPeriod(period)
            }
            (Ok(time), _) => return Some(time),
        };
        self.fail(self.kinds.describe(event), target, cause);
        None
    }

    /// Gives a ticket its entry in the list.
    #[inline]
    fn enlist(&mut self, index: u32) {
        let ticket = &mut self.tickets[index];
        self.list.push(ticket.entry(index));
        if ticket.time > self.now {
            ticket.depth = Depth::default();
            return;
        }
        ticket.depth = self.chain.extend();
        self.check_chain(index);
    }

    #[inline]
    fn check_chain(&mut self, index: u32) {
        if self.chain.is_past_limits() {
            let ticket = &self.tickets[index];
            let (event, target) = (self.kinds.describe(ticket.parcel()), ticket.target);
            if let Some(events) = self.chain.suspect(event.clone()) {
                self.fail(event, target, Cause::EndlessLoop(events));
            }
        }
    }

    #[inline(never)]
    fn fire_tracked(&mut self, index: u32) -> (Entity, Payload) {
        self.chain.follow(self.tickets[index].depth);
        self.check_chain(index);
        let ticket = &mut self.tickets[index];
        let (target, mut parcel) = (ticket.target, ticket.parcel());
        let repeat = ticket.cadence.as_mut().map(|cadence| cadence.next_time());
        if let Some(time) = repeat.filter(|&time| time < f64::INFINITY) {
            // The next firing is pending before this one is handled, so the handler can cancel it.
            ticket.time = time;
            self.repeated = (self.fired, self.tickets.handle(index));
            self.enlist(index);
            parcel = self.kinds.duplicate(parcel);
        } else {
            self.tickets.remove(index);
        }
        (target, parcel.payload)
    }

    #[inline]
    fn note_stale(&mut self) {
        self.stale += 1;
        if self.stale > self.pending() + 64 {
            self.purge();
        }
    }

    #[inline(never)]
    fn purge(&mut self) {
        let live = self.pending();
        self.list.retain(|entry| self.tickets.may_be_live(entry));
        self.stale = self.list.len() - live;
    }
}
