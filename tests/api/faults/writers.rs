//! Writes that reach the Worker together.

use fencepost_support::*;

use super::cases::count_events;

/// One write for each of several leases. A request's tag is its lease.
pub struct Writers<'a> {
    server: &'a Server,
    pub leases: Vec<String>,
    pub writes: Vec<Value>,
}

impl<'a> Writers<'a> {
    pub fn new(server: &'a Server, size: usize, value: &str) -> Self {
        let leases: Vec<_> = (0..size).map(|_| unique("lease")).collect();
        let write = |lease: &String| {
            with(
                &server.acquire(lease, "a", LONG_MS),
                json!({"set": {"k": value}}),
            )
        };
        let writes = leases.iter().map(write).collect();
        Self {
            server,
            leases,
            writes,
        }
    }

    pub fn begin(&self) -> Vec<Pending> {
        let each = self.leases.iter().zip(&self.writes);
        each.map(|(lease, write)| self.server.tagged(lease).begin("/v1/write", write))
            .collect()
    }

    pub fn send(&self) -> Vec<Answer> {
        self.begin().into_iter().map(Pending::answer).collect()
    }

    /// The leases that a trip carries, as far as the probe keeps its parameters.
    pub fn carried_by(&self, trip: &Trip) -> Vec<&String> {
        self.leases
            .iter()
            .filter(|lease| trip.mentions(lease))
            .collect()
    }

    pub fn shared_trip(&self, probe: &Probe) -> Option<Trip> {
        probe
            .trips()
            .into_iter()
            .find(|trip| self.carried_by(trip).len() > 1)
    }

    /// Begins the writes with every trip held at `fault`'s gate, and waits until all have been sent.
    pub fn begin_held(&self, probe: &Probe, fault: Fault) -> Vec<Pending> {
        probe.reset();
        probe.inject(fault.always());
        let requests = self.begin();
        eventually("every write is in a trip", || {
            let trips = probe.trips();
            self.leases
                .iter()
                .all(|lease| trips.iter().any(|trip| trip.mentions(lease)))
        });
        requests
    }

    /// How often each write has applied.
    pub fn effects(&self) -> Vec<usize> {
        let count = |lease: &String| count_events(self.server, lease, "written");
        self.leases.iter().map(count).collect()
    }
}

/// Makes every trip slow enough for other requests to arrive while it is out.
pub fn slow_down(probe: &Probe) {
    probe.reset();
    probe.inject(Fault::d1().stall_ms(100).always());
}

/// Whether requests meet is up to the scheduler, so a round is played until it says that they did.
/// Its assertions must hold in every round.
#[track_caller]
pub fn until_shared(round: impl FnMut() -> bool) {
    eventually("requests share a batch", round);
}
