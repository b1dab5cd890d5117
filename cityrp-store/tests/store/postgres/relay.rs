//! A network between a server and its database, on loopback, that fails on request.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

/// Two messages of PostgreSQL's protocol, each with its length: the query `COMMIT`, and the end of every answer.
const COMMIT: &[u8] = b"Q\0\0\0\x0bCOMMIT\0";
const READY: &[u8] = b"Z\0\0\0\x05";

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Fault {
    #[default]
    None,
    /// Connections are closed.
    Down,
    /// Connections stay open, and what is sent vanishes.
    Silent,
    /// The next commit does not arrive, and then the network is down.
    LoseCommit,
    /// The next commit arrives, and then the network is down.
    LoseAnswer,
    /// The client is cut off at its next commit, which arrives after the client has come back.
    DelayCommit,
}

#[derive(Default)]
struct State {
    fault: Fault,
    answers: usize,
    is_closed: bool,
}

pub struct Relay {
    pub url: PathBuf,
    address: String,
    state: Arc<Mutex<State>>,
}

impl Relay {
    pub fn to(database: &Path) -> Self {
        let url = database.to_str().unwrap();
        let target = url.split(['@', '/']).nth(3).unwrap().to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, state) = (listener.local_addr().unwrap().to_string(), Arc::<Mutex<State>>::default());
        let relay = Self { url: url.replace(&target, &address).into(), address, state: state.clone() };
        thread::spawn(move || {
            for client in listener.incoming().take_while(|_| !state.lock().unwrap().is_closed) {
                let (client, server) = (client.unwrap(), TcpStream::connect(&target).unwrap());
                for (from, to) in [(&client, &server), (&server, &client)] {
                    let (from, to, state) = (from.try_clone().unwrap(), to.try_clone().unwrap(), state.clone());
                    thread::spawn(move || carry(from, to, &state));
                }
            }
        });
        relay
    }

    pub fn set(&self, fault: Fault) {
        self.state.lock().unwrap().fault = fault;
    }

    pub fn fault(&self) -> Fault {
        self.state.lock().unwrap().fault
    }

    pub fn round_trips(&self) -> usize {
        self.state.lock().unwrap().answers
    }
}

fn carry(mut from: TcpStream, mut to: TcpStream, state: &Mutex<State>) {
    to.set_nodelay(true).ok();
    let mut buffer = vec![0; 1 << 16];
    while let Ok(length @ 1..) = from.read(&mut buffer) {
        let (bytes, mut state) = (&buffer[..length], state.lock().unwrap());
        state.answers += bytes.windows(READY.len()).filter(|&window| window == READY).count();
        match (state.fault, bytes == COMMIT) {
            (Fault::Silent, _) => {}
            (Fault::Down, _) => break,
            (fault @ (Fault::LoseCommit | Fault::LoseAnswer), true) => {
                state.fault = Fault::Down;
                if fault == Fault::LoseAnswer {
                    to.write_all(bytes).unwrap();
                }
                break;
            }
            (Fault::DelayCommit, true) => {
                state.fault = Fault::None;
                drop(state);
                from.shutdown(Shutdown::Both).unwrap();
                thread::sleep(Duration::from_millis(500));
                to.write_all(bytes).unwrap();
                break;
            }
            _ => {
                drop(state);
                to.write_all(bytes).ok();
            }
        }
    }
    from.shutdown(Shutdown::Both).ok();
    to.shutdown(Shutdown::Write).ok();
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.state.lock().unwrap().is_closed = true;
        // This wakes the listener.
        TcpStream::connect(&self.address).ok();
    }
}
