//! A game's rules as its programmer meets them: hidden entities, owners, requests, predictions and classes.

mod city;
mod classes;
mod commands;
mod forgery;
#[allow(dead_code)]
#[path = "../faults/game.rs"]
mod game;
mod hidden;
mod owners;
mod predictions;
mod requests;
