//! Where things are, and so who is told of them.

use anyhow::{Result, ensure};
use cityrp_net::marker::OnEntity;
use cityrp_net::{Entity, NetVars, Player, Server, Viewpoint};

use super::motion::{Point, distance};
use super::vars::Body;

/// A little beyond the corners of a page's view.
const SIGHT: f32 = 5200.0;
/// The page offers an action from nearer, since it shows others where they were a moment ago.
const REACH: f32 = 500.0;

/// An entity that exists only for those who are near it.
pub fn spawn_at(server: &mut Server, values: &impl NetVars<On = OnEntity>, at: Point) -> Result<Entity> {
    let entity = server.spawn_from(values)?;
    server.set_hidden(entity, true)?;
    server.set_position(entity, Some(at.map(|n| n as f32)))?;
    Ok(entity)
}

pub fn place(server: &mut Server, entity: Entity, body: Body) -> Result<()> {
    body.write(server, entity)?;
    Ok(server.set_position(entity, Some(body.at.map(|n| n as f32)))?)
}

pub fn place_player(server: &mut Server, player: Player, body: Body) -> Result<()> {
    place(server, player.entity(), body)?;
    Ok(server.set_viewpoint(player, Some(Viewpoint::new(body.at.map(|n| n as f32), SIGHT)))?)
}

/// A client can aim a request at anything that it knows of.
pub fn check_reach(server: &Server, player: Player, at: Point) -> Result<()> {
    ensure!(distance(Body::get_at(server, player)?, at) <= REACH, "That is too far away");
    Ok(())
}
