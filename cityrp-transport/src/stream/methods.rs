//! The public methods that are alike on every server with connections of its own.

/// For the `impl` of a type with the field `links` and the method `receive_applicants`.
///
/// A trait would have to be imported by every program, and `TcpServer` was released without one.
macro_rules! server_methods {
    () => {
        /// The address of a player's client, or `None` if the player did not come through here.
        pub fn peer_addr(&self, player: Player) -> Option<SocketAddr> {
            self.links.peer_addr(player)
        }

        /// How many connections are open, counting those that have no player yet or have none any more.
        pub fn connections(&self) -> usize {
            self.links.count()
        }

        /// Accepts connections and gives the server what has arrived. A new client gets the lowest free slot.
        ///
        /// `now` is the time since any fixed moment. Returns the connections that ended before they had a player, and
        /// why. If no connection can be accepted at all, that is returned once, with the server's own address.
        pub fn receive(&mut self, server: &mut Server, now: Duration) -> Vec<(SocketAddr, Goodbye)> {
            self.receive_with(server, now, |server, _| $crate::seat::join_lowest_slot(server))
        }

        /// As [`receive`](Self::receive), but `admit` adds the player of each new client, or turns the client away.
        pub fn receive_with(
            &mut self,
            server: &mut Server,
            now: Duration,
            mut admit: impl FnMut(&mut Server, SocketAddr) -> Result<Player, Goodbye>,
        ) -> Vec<(SocketAddr, Goodbye)> {
            self.receive_applicants(server, now, |server, applicant| admit(server, applicant.peer()).into())
        }

        /// Gives the lowest free slot to a client that is waiting, or turns it away if the server is full.
        ///
        /// It is also an error if the client no longer waits. Nothing has changed then.
        pub fn admit(&mut self, server: &mut Server, ticket: Ticket) -> Result<Player, Goodbye> {
            self.admit_with(server, ticket, $crate::seat::join_lowest_slot)
        }

        /// Ends a client's wait with this Goodbye. If it no longer waits, nothing happens.
        pub fn turn_away(&mut self, server: &mut Server, ticket: Ticket, goodbye: Goodbye) {
            self.admit_with(server, ticket, |_| Err(goodbye)).ok();
        }

        /// As [`admit`](Self::admit), but `join` adds the player or gives a Goodbye. It is called only if the client
        /// waits.
        pub fn admit_with(
            &mut self,
            server: &mut Server,
            ticket: Ticket,
            join: impl FnOnce(&mut Server) -> Result<Player, Goodbye>,
        ) -> Result<Player, Goodbye> {
            self.links.answer(server, ticket, join)
        }

        /// Whether this client was still waiting at the last `receive`, so that its answer is worth asking for.
        pub fn is_waiting(&self, ticket: Ticket) -> bool {
            self.links.is_waiting(ticket)
        }

        /// Sends what the server has queued, tells it who is backed up, and removes the players whose connection has
        /// ended.
        pub fn send(&mut self, server: &mut Server) {
            self.links.send(server);
        }
    };
}

pub(crate) use server_methods;
