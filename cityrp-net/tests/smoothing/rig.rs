//! A server and a client that each run at their own rate and on their own clock, with the harness's network between.

use std::time::Duration;

use cityrp_net::harness::{Link, Path};
use cityrp_net::{Bytes, Client, ClientConfig, Entity, Features, NetVars, Player, Registry, Schema, Server, Vector};

/// Both 144 frames and 20 or 60 flushes a second fall on these steps.
pub const STEPS_A_SECOND: u64 = 720;
pub const FRAME: f64 = 1.0 / 144.0;

#[derive(NetVars)]
pub struct Body {
    #[netvar(unreliable, smooth)]
    pub at: Vector,
    #[netvar(unreliable, smooth = degrees)]
    pub yaw: f32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Lane {
    Reliable,
    Datagrams,
}

pub const LANES: [Lane; 2] = [Lane::Reliable, Lane::Datagrams];

/// That of [`Body`], with changes.
pub fn schema_with(amend: impl FnOnce(&mut Registry)) -> Schema {
    let mut registry = Registry::new();
    Body::register(&mut registry);
    amend(&mut registry);
    registry.seal().unwrap()
}

/// 50 ms each way, and 10 ms of jitter.
pub fn link(loss: f64, seed: u64) -> Link {
    Link::default().latency(Duration::from_millis(50)).jitter(Duration::from_millis(10)).loss(loss).seed(seed)
}

/// What the client drew.
#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// On the server's clock.
    pub now: f64,
    pub sample_time: f64,
    pub at: Vector,
    pub yaw: f32,
}

pub struct Rig {
    pub server: Server,
    pub client: Client,
    pub player: Player,
    pub body: Entity,
    pub flushes_a_second: u64,
    /// How fast the client's clock runs.
    pub client_rate: f64,
    /// It runs no frame.
    pub is_stalled: bool,
    step: u64,
    to_client: Path<Bytes>,
    to_server: Path<Bytes>,
}

impl Rig {
    pub fn new(lane: Lane, link: Link) -> Self {
        Self::with_schema(Body::schema().unwrap(), lane, link)
    }

    /// It has run until the client has the body.
    pub fn with_schema(schema: Schema, lane: Lane, link: Link) -> Self {
        Self::with_config(schema, ClientConfig::default(), lane, link)
    }

    pub fn with_config(schema: Schema, config: ClientConfig, lane: Lane, link: Link) -> Self {
        let features = match lane {
            Lane::Reliable => Features::TICKS,
            Lane::Datagrams => Features::DATAGRAMS,
        };
        let mut server = Server::new(schema.clone());
        let mut rig = Self {
            client: Client::with_config(schema, config.features(features)),
            player: server.join().unwrap(),
            body: server.spawn().unwrap(),
            server,
            flushes_a_second: 20,
            client_rate: 1.0,
            is_stalled: false,
            step: 0,
            to_client: Path::new(link, 0),
            to_server: Path::new(link, 1),
        };
        rig.client.set_has_datagrams(true);
        rig.play(3.0, |_, _| {}, |_, _| {});
        assert!(rig.client.is_bootstrapped());
        assert_eq!(rig.client.features().contains(Features::DATAGRAMS), lane == Lane::Datagrams);
        rig
    }

    pub fn set_link(&mut self, link: Link) {
        [&mut self.to_client, &mut self.to_server].into_iter().for_each(|path| path.set_link(link));
    }

    /// On the server's clock.
    pub fn now(&self) -> f64 {
        self.step as f64 / STEPS_A_SECOND as f64
    }

    pub fn client_now(&self) -> Duration {
        Duration::from_secs_f64(1000.0 + self.now() * self.client_rate)
    }

    /// Lets time pass in which neither side runs.
    pub fn skip(&mut self, seconds: u64) {
        self.step += seconds * STEPS_A_SECOND;
    }

    /// The client's handle to the body.
    pub fn seen_body(&self) -> Entity {
        self.client.entity(self.body.index()).unwrap()
    }

    /// Calls `tick` before each flush of the server, and `frame` in each frame of the client. Both get the server's time.
    pub fn play(&mut self, seconds: f64, mut tick: impl FnMut(&mut Self, f64), mut frame: impl FnMut(&mut Self, f64)) {
        for _ in 0..(seconds * STEPS_A_SECOND as f64).round() as u64 {
            self.step += 1;
            let (time, now) = (self.now(), Duration::from_secs_f64(self.now()));
            if self.step.is_multiple_of(STEPS_A_SECOND / self.flushes_a_second) {
                self.read_on_server(now);
                tick(self, time);
                self.flush_server(now);
            }
            if self.step.is_multiple_of(STEPS_A_SECOND / 144) && !self.is_stalled {
                self.read_on_client(now);
                frame(self, time);
                self.flush_client(now);
            }
        }
    }

    /// As `play`, and gives what the client drew of the body.
    pub fn watch(&mut self, seconds: f64, tick: impl FnMut(&mut Self, f64)) -> Vec<Frame> {
        let mut frames = Vec::new();
        self.play(seconds, tick, |rig, now| {
            let (client, body, client_now) = (&rig.client, rig.seen_body(), rig.client_now());
            frames.push(Frame {
                now,
                sample_time: client.sample_time(client_now).unwrap_or_default().as_secs_f64(),
                at: client.sample(body, Body::AT, client_now).unwrap().unwrap(),
                yaw: client.sample(body, Body::YAW, client_now).unwrap().unwrap(),
            });
        });
        frames
    }

    pub fn put(&mut self, x: f64) {
        self.server.set(self.body, Body::AT, Vector::from([x as f32, 0.0, 0.0])).unwrap();
    }

    fn read_on_server(&mut self, now: Duration) {
        while let Some(message) = self.to_server.take_reliable(now) {
            self.server.receive(self.player, &message).unwrap();
        }
        while let Some(datagram) = self.to_server.take_datagram(now) {
            _ = self.server.receive_datagram(self.player, &datagram, now);
        }
    }

    fn flush_server(&mut self, now: Duration) {
        self.server.flush(now, &mut ());
        while let Some(message) = self.server.poll_message(self.player) {
            self.to_client.send_reliable(now, message);
        }
        while let Some(datagram) = self.server.poll_datagram(self.player) {
            self.to_client.send_datagram(now, datagram);
        }
    }

    fn read_on_client(&mut self, now: Duration) {
        while let Some(message) = self.to_client.take_reliable(now) {
            self.client.receive(&message).unwrap();
        }
        while let Some(datagram) = self.to_client.take_datagram(now) {
            _ = self.client.receive_datagram(&datagram, self.client_now());
        }
        while self.client.poll_event().is_some() {}
    }

    fn flush_client(&mut self, now: Duration) {
        self.client.flush(self.client_now());
        while let Some(message) = self.client.poll_message() {
            self.to_server.send_reliable(now, message);
        }
        self.client.poll_datagram().into_iter().for_each(|datagram| self.to_server.send_datagram(now, datagram));
    }
}

pub const SPEED: f64 = 5.0;

/// Walks along x from where the body is.
pub fn walk(rig: &Rig) -> impl FnMut(&mut Rig, f64) + use<> {
    let (from, start) = (f64::from(rig.server.get(rig.body, Body::AT).unwrap().unwrap().x), rig.now());
    move |rig, time| rig.put(from + SPEED * (time - start))
}

/// How far the body went along x from each frame to the next.
pub fn strides(frames: &[Frame]) -> impl Iterator<Item = f64> + Clone {
    frames.windows(2).map(|pair| f64::from(pair[1].at.x - pair[0].at.x))
}

/// Checks that the body went along x at `speed` in every frame, give or take the slew.
#[track_caller]
pub fn assert_steady(frames: &[Frame], speed: f64) {
    assert!(frames.len() > 1);
    for (stride, frame) in strides(frames).zip(frames) {
        assert!((stride / (speed * FRAME) - 1.0).abs() < 0.06, "{stride} after {frame:?}");
    }
}
