/* cityrp: networked variables for games. bindings/c/README.md has the rules of ownership and threads.
 *
 * Generated from the Rust source. To renew it: CITYRP_HEADER=overwrite cargo test -p cityrp-c --test header */

#ifndef CITYRP_H
#define CITYRP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// How a call has ended. A later release may add errors.
typedef enum cityrp_status {
    // It has succeeded.
    CITYRP_OK = 0,
    // There is nothing to give. This is no error, and leaves no message.
    CITYRP_EMPTY = 1,
    // A pointer or a handle is null.
    CITYRP_ERROR_NULL = 2,
    // The handle's server, client, schema or entity is gone.
    CITYRP_ERROR_STALE = 3,
    // Another call is using this server or client: on another thread, or further up this one's stack.
    CITYRP_ERROR_BUSY = 4,
    // The library has met a bug of its own. The server or client can now only be freed.
    CITYRP_ERROR_PANIC = 5,
    // An argument makes no sense, or the call does not in this state.
    CITYRP_ERROR_ARGUMENT = 6,
    // The schema cannot be read, is wrong, or cannot replace the one that is running.
    CITYRP_ERROR_SCHEMA = 7,
    // The schema has no such var, class or group.
    CITYRP_ERROR_UNKNOWN = 8,
    // The var cannot be on this target, or the entity is no player.
    CITYRP_ERROR_TARGET = 9,
    // The var is not for this use: an event cannot be set, for one.
    CITYRP_ERROR_ROLE = 10,
    // The var does not take the value, or the value is an entity that has gone.
    CITYRP_ERROR_VALUE = 11,
    // The list is not so long, or the map has no such key.
    CITYRP_ERROR_ELEMENT = 12,
    // It needs a manifest, a feature or a loaded record that is not there.
    CITYRP_ERROR_NOT_READY = 13,
    // There is no room, or the index is taken.
    CITYRP_ERROR_FULL = 14,
    // The call or the wait is over.
    CITYRP_ERROR_ENDED = 15,
    // The message was not taken, and the connection is over.
    CITYRP_ERROR_PEER = 16,
    // The datagram was dropped. The connection goes on.
    CITYRP_ERROR_DATAGRAM = 17,
    // The system has refused a socket.
    CITYRP_ERROR_IO = 18,
    // The database has failed, or the record cannot be used.
    CITYRP_ERROR_STORE = 19,
    // The server has refused the request.
    CITYRP_ERROR_REFUSED = 20,
    // No answer to the request came in time.
    CITYRP_ERROR_TIMED_OUT = 21,
} cityrp_status;

// The kinds of event, each with the members that it fills. Skip one that you do not know.
typedef enum cityrp_event_kind {
    // Server: the client of the player `entity` has announced itself.
    // Client: a manifest has started a world, and `text` is "first", "same", "new" or "restart".
    CITYRP_EVENT_READY = 1,
    // Every entity has been sent to the player `entity`, or has arrived.
    CITYRP_EVENT_BOOTSTRAPPED = 2,
    // The connection is over: `reason`, `text`, and on a server the player `entity`.
    CITYRP_EVENT_CLOSED = 3,
    // A var has changed: `entity`, `key`, `name`, `value`, `old_value`, and `flag` if it is this client's own guess.
    CITYRP_EVENT_CHANGED = 4,
    // Server: `sender`, `entity`, `key`, `name`, `value`, and the `call` to refuse it by.
    CITYRP_EVENT_COMMAND = 5,
    // Server: the same, for a request. Answer its `call`, now or in a later tick.
    CITYRP_EVENT_REQUEST = 6,
    // Client: `entity` has appeared, at the index `number`.
    CITYRP_EVENT_SPAWNED = 7,
    // Client: `entity` has gone from the index `number`, with `flag` if it is only out of view. It can be read
    // until the next receive or flush.
    CITYRP_EVENT_DESPAWNED = 8,
    // Client: the server has emitted an event: `entity`, `key`, `name`, `value`.
    CITYRP_EVENT_EMITTED = 9,
    // Client: a claim or a command was refused: `key`, `name`, `text`.
    CITYRP_EVENT_REFUSED = 10,
    // Client: a request has ended: `call`, `entity`, `key`, `name`, `status`, and the reply in `value` or else `text`.
    CITYRP_EVENT_ANSWERED = 11,
    // Client: it owns `entity`, at the index `number`, if `flag` is set, and otherwise no longer does.
    CITYRP_EVENT_OWNERSHIP = 12,
    // Client: all of the flush `number`, of the server's `time`, has been applied.
    CITYRP_EVENT_TICK = 13,
    // Client: the server has reloaded its schema.
    CITYRP_EVENT_SCHEMA_CHANGED = 14,
    // Client: `number` events were not sent while it was backed up.
    CITYRP_EVENT_EVENTS_DROPPED = 15,
    // From a reload: it has dropped the `value` of `name` on `entity`, and `text` says why.
    CITYRP_EVENT_VALUE_DROPPED = 16,
    // From TCP: a client at the address `name` waits under the ticket `number`, with its credentials in `value`.
    CITYRP_EVENT_APPLICANT = 17,
    // From TCP: the connection from the address `name` has ended before it had a player: `reason`, `text`.
    CITYRP_EVENT_TURNED_AWAY = 18,
    // From the store: the record of `entity` has loaded, with `flag` if it is new.
    CITYRP_EVENT_LOADED = 19,
    // From the store: the record of `entity` cannot be used: `text`. Its saved vars stay refused.
    CITYRP_EVENT_LOAD_FAILED = 20,
    // From the store: the saved `value` of `name` was left out of a load: `text`.
    CITYRP_EVENT_MISFIT = 21,
    // From the store: a save has failed, and will be tried again: `text`.
    CITYRP_EVENT_SAVE_FAILED = 22,
    // From the store: a save has succeeded again.
    CITYRP_EVENT_SAVE_RESUMED = 23,
} cityrp_event_kind;

// A sealed schema. Whatever is made from it has a copy, so it can be freed at once.
typedef struct cityrp_schema {
    // Opaque, and 0 for none.
    uint64_t id;
} cityrp_schema;

// A client's settings, as in Rust's `ClientConfig`. Whatever is zero or null has its default. Times are in seconds.
typedef struct cityrp_client_config {
    // What to offer: "all", which is the default, "none", or names with commas between them.
    const char *features;
    // What to present in order to be admitted: at most 4,096 bytes.
    const void *credentials;
    size_t credentials_len;
    size_t pending_bytes;
    size_t state_bytes;
    size_t event_queue_bytes;
    double call_timeout;
    double prediction_timeout;
    double pending_ttl;
    // The game's transport carries datagrams too.
    bool has_datagrams;
    // Every var reports its changes, and not just those that this client's schema declares `on_change`.
    bool report_all_changes;
    bool without_engine;
} cityrp_client_config;

// What a server or a client holds, for reading. It is their member `world`.
typedef struct cityrp_world {
    // Opaque, and 0 for none.
    uint64_t id;
} cityrp_world;

// A client.
typedef struct cityrp_client {
    // What to read it by.
    struct cityrp_world world;
} cityrp_client;

// Why a connection has ended.
typedef uint32_t cityrp_reason;

// An entity or a player, on the server or the client that gave it out. It goes stale when its entity goes.
typedef uint64_t cityrp_entity;

// A var. It stands for the name, so it serves on every server and client, and across reloads. 0 is none.
typedef uint64_t cityrp_key;

// A command or a request, on the server or the client that gave it out. 0 is none.
typedef uint64_t cityrp_call;

// Which members of a `cityrp_value` count.
typedef uint32_t cityrp_kind;

// A value of any codec. All zeros is nil. It owns nothing.
typedef struct cityrp_value {
    cityrp_kind kind;
    uint8_t rgba[4];
    int64_t integer;
    double number;
    cityrp_entity entity;
    const char *bytes;
    const struct cityrp_value *items;
    size_t len;
    float xyz[3];
} cityrp_value;

// An event. What its kind does not fill is zero, nil or empty text. For a global, `entity` is `CITYRP_GLOBALS`.
typedef struct cityrp_event {
    enum cityrp_event_kind kind;
    enum cityrp_status status;
    cityrp_reason reason;
    bool flag;
    cityrp_entity entity;
    cityrp_entity sender;
    cityrp_key key;
    cityrp_call call;
    uint64_t number;
    double time;
    const char *name;
    // It may come from the peer, and hold control characters.
    const char *text;
    struct cityrp_value value;
    struct cityrp_value old_value;
} cityrp_event;

// What became of one element of a collection. It was added if it only `has_value`, and removed if it only had one.
typedef struct cityrp_element {
    // A map's key, or a position in the list as the elements before this one have left it.
    struct cityrp_value index;
    struct cityrp_value value;
    struct cityrp_value old_value;
    bool has_value;
    bool has_old_value;
} cityrp_element;

// An array of elements.
typedef struct cityrp_elements {
    const struct cityrp_element *items;
    size_t len;
} cityrp_elements;

// How a client stands. Times are in seconds, and -1 while they are unknown.
typedef struct cityrp_client_state {
    // The manifest has arrived, and the connection has not ended.
    bool is_ready;
    // So has every entity.
    bool is_bootstrapped;
    // The connection has ended.
    bool is_closed;
    // Those in use: names with commas between them, or "none".
    const char *features;
    // Its own player, or `CITYRP_NONE`.
    cityrp_entity me;
    // The number of the last flush that has arrived whole, or 0.
    uint64_t tick;
    // The number of the last input that has gone into what it has of its own entities, or 0.
    uint64_t last_applied_input;
    // To the server and back.
    double round_trip;
    // An estimate of the server's clock.
    double server_time;
    // The time on that clock that `cityrp_client_sample` reads at.
    double sample_time;
} cityrp_client_state;

// Bytes that the library lends.
typedef struct cityrp_buffer {
    const uint8_t *bytes;
    size_t len;
} cityrp_buffer;

// What became of a set.
typedef struct cityrp_outcome {
    // The var has another value than before.
    bool changed;
    // The value waits, for a debounce window or for the manifest.
    bool deferred;
    // Text was cut to fit.
    bool truncated;
} cityrp_outcome;

// A server's limits, as in Rust's `ServerConfig`. Whatever is zero or null has its default.
typedef struct cityrp_server_config {
    // "all", which is the default, "none", or names with commas between them.
    const char *features;
    // In seconds.
    double reference_grace;
    size_t split_bytes;
    size_t resync_bytes_per_player;
    size_t resync_bytes_per_flush;
    size_t backlog_bytes;
    size_t backlog_event_bytes;
    size_t event_queue_bytes;
    size_t bytes_per_second;
    size_t datagram_bytes;
    uint32_t inbound_messages_per_second;
    uint32_t inbound_bytes_per_second;
    uint32_t inputs_per_second;
} cityrp_server_config;

// A server.
typedef struct cityrp_server {
    // What to read it by.
    struct cityrp_world world;
} cityrp_server;

// A question about one player and one value. It lasts until the callback returns, as does all that is read in that.
typedef struct cityrp_query {
    // The server's. A callback can read it, and do nothing else to that server.
    struct cityrp_world world;
    // The player who would get the value, or who claims it.
    cityrp_entity viewer;
    // What the var is on, which can be `CITYRP_GLOBALS`.
    cityrp_entity subject;
    // The var.
    cityrp_key key;
} cityrp_query;

// The game's answers during a flush. Each can be null. No exception or long jump may leave one.
typedef struct cityrp_host {
    // Handed to each callback.
    void *context;
    // Whether the player may have this value of a `filter` var. Without it, nobody may.
    bool (*may_see)(void *context, const struct cityrp_query *query);
    // Whether to spare the player this change of an `omit` var.
    bool (*omits)(void *context, const struct cityrp_query *query);
    // Decides a claim, which is accepted unless it calls `cityrp_query_refuse` or `cityrp_query_rewrite`.
    void (*judge)(void *context, const struct cityrp_query *query);
    // Scales how fast an entity's unreliable changes become urgent for the player. Without it, that is 1.
    float (*priority)(void *context, const struct cityrp_query *query);
} cityrp_host;

// An array of events.
typedef struct cityrp_events {
    const struct cityrp_event *items;
    size_t len;
} cityrp_events;

// The state and the counters of a player's connection, as in Rust's `ConnectionInfo`.
typedef struct cityrp_connection {
    bool is_ready;
    bool is_confirmed;
    bool is_bootstrapped;
    bool is_backed_up;
    bool is_closed;
    bool uses_datagrams;
    // Names with commas between them, or "none".
    const char *features;
    size_t queued_bytes;
    size_t inputs_waiting;
    // In seconds, or -1 while it is unknown.
    double round_trip;
    uint64_t bytes_sent;
    uint64_t bytes_received;
    uint64_t events_dropped;
    uint64_t commands_refused;
    uint64_t datagram_bytes_sent;
    uint64_t datagrams_sent;
    uint64_t datagrams_lost;
    uint64_t inputs_dropped;
} cityrp_connection;

// Where on the grid a player looks from.
typedef struct cityrp_viewpoint {
    // On the plane.
    float position[2];
    // Hidden entities appear within it.
    float radius;
    // They go beyond it. With 0 it is a fifth further out.
    float leaving_radius;
} cityrp_viewpoint;

// What a player did in one of its ticks.
typedef struct cityrp_input {
    // A gap shows inputs that were lost.
    uint64_t number;
    // The time on the server's clock that the client says it was showing, or -1.
    double seen_at;
    // The input.
    struct cityrp_value value;
} cityrp_input;

// A var's declaration.
typedef struct cityrp_var {
    // Its key.
    cityrp_key key;
    // Its name.
    const char *name;
    // As in a schema file.
    const char *scope;
    // For people.
    const char *codec;
    // It is an event, a command, a request or the input, and so has no value to read.
    bool is_no_sync;
    // A client claims or sends it.
    bool is_client_owned;
    // Its owner's client may guess it.
    bool is_predictable;
    // It is a command that gets a reply.
    bool is_request;
    // A client sends it once a tick.
    bool is_input;
    // It can be sampled and rewound.
    bool is_smooth;
} cityrp_var;

// An array of declarations.
typedef struct cityrp_vars {
    const struct cityrp_var *items;
    size_t len;
} cityrp_vars;

// What there is to know of an entity besides its vars.
typedef struct cityrp_entity_info {
    // The same on the server and on every client.
    uint32_t index;
    // A player's UserID.
    uint32_t user_id;
    // Whether it is a player.
    bool is_player;
    // Null if it has none.
    const char *class_name;
} cityrp_entity_info;

// An array of entities.
typedef struct cityrp_entities {
    const cityrp_entity *items;
    size_t len;
} cityrp_entities;

// The game's own decision.
#define CITYRP_REASON_OTHER 0

// A message broke the format.
#define CITYRP_REASON_MALFORMED 1

// The two ends have no version in common.
#define CITYRP_REASON_VERSION 2

// The client sent too much.
#define CITYRP_REASON_FLOOD 3

// The sender is shutting down.
#define CITYRP_REASON_SHUTDOWN 4

// The peer did not answer in time.
#define CITYRP_REASON_TIMEOUT 5

// The state exceeds the client's limit.
#define CITYRP_REASON_TOO_LARGE 6

// No value. It clears a var.
#define CITYRP_NIL 0

// `integer` is 0 or 1.
#define CITYRP_BOOL 1

// `integer`. In a result, `number` has it too.
#define CITYRP_INT 2

// `(uint64_t)integer`. A result has this kind only above `INT64_MAX`.
#define CITYRP_UINT 3

// `number`.
#define CITYRP_NUMBER 4

// `len` of `bytes`: text, data or an enum's member. In a result a NUL follows them.
#define CITYRP_STRING 5

// `xyz`: a vector or a normal.
#define CITYRP_VECTOR 6

// `xyz`: pitch, yaw and roll.
#define CITYRP_ANGLE 7

// `rgba`.
#define CITYRP_COLOR 8

// `entity`; where that is `CITYRP_NONE`, the bare index in `integer`. A result always has the index.
#define CITYRP_ENTITY 9

// The same, for a player.
#define CITYRP_PLAYER 10

// `len` of `items`: a list or an array.
#define CITYRP_LIST 11

// `len` pairs in `items`, each a key and then its value: a table, a map, a struct by field, or a variant by case.
#define CITYRP_TABLE 12

// `len` bits in `bytes`, from the lowest of the first: a custom codec's.
#define CITYRP_BITS 13

// No entity.
#define CITYRP_NONE 0

// As a target, the globals.
#define CITYRP_GLOBALS 4294967295

// As a target on a client, its own player, even before the manifest has said which that is.
#define CITYRP_ME 4294967294

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Makes a client, whose first message announces it. `config` can be null.
//
// So can `schema`: the client then learns every var from the server.
enum cityrp_status cityrp_client_new(const struct cityrp_schema *schema,
                                     const struct cityrp_client_config *config,
                                     struct cityrp_client *client);

// Frees a client, with its socket and all that it has lent.
enum cityrp_status cityrp_client_free(struct cityrp_client client);

// The next thing to report, or `CITYRP_EMPTY`.
enum cityrp_status cityrp_client_poll_event(struct cityrp_client client, struct cityrp_event *event);

// If the last event was the change of a collection, what became of its elements.
enum cityrp_status cityrp_client_changed_elements(struct cityrp_client client, struct cityrp_elements *elements);

// Queues the frame's claims and inputs, ends what has timed out, and takes back all that the client has lent.
//
// `now` is in seconds since any fixed moment.
enum cityrp_status cityrp_client_flush(struct cityrp_client client, double now);

// The time by which a flush has something to do, or `CITYRP_EMPTY` if it waits for the game or the server.
enum cityrp_status cityrp_client_next_wakeup(struct cityrp_client client, double *time);

// Describes the client at the time `now`.
enum cityrp_status cityrp_client_describe(struct cityrp_client client, double now, struct cityrp_client_state *state);

// Takes one message from the server.
enum cityrp_status cityrp_client_receive(struct cityrp_client client, const void *message, size_t len);

// Takes one datagram from the server.
enum cityrp_status cityrp_client_receive_datagram(struct cityrp_client client,
                                                  const void *datagram,
                                                  size_t len,
                                                  double now);

// The next message for the server, or `CITYRP_EMPTY`. Each must arrive whole, once and in order.
enum cityrp_status cityrp_client_poll_message(struct cityrp_client client, struct cityrp_buffer *message);

// The next datagram for the server, or `CITYRP_EMPTY`. Send it at once, or not at all.
enum cityrp_status cityrp_client_poll_datagram(struct cityrp_client client, struct cityrp_buffer *datagram);

// Ends the connection, after the claims that wait for a flush. `text` can be null.
enum cityrp_status cityrp_client_close(struct cityrp_client client, cityrp_reason reason, const char *text);

// Replaces the credentials, from the next reconnection on.
enum cityrp_status cityrp_client_set_credentials(struct cityrp_client client, const void *credentials, size_t len);

// Starts over for a new connection: drops the world and any socket, and queues a new announcement.
enum cityrp_status cityrp_client_reconnect(struct cityrp_client client);

// Connects to an address such as "127.0.0.1:7744". It blocks until the system has an answer.
enum cityrp_status cityrp_client_tcp_connect(struct cityrp_client client, const char *address);

// Takes what has arrived. Call it first in a frame.
enum cityrp_status cityrp_client_tcp_receive(struct cityrp_client client);

// Sends what is queued. Call it after the flush.
//
// `is_finished`, which can be null, is whether the client is closed, has sent all, and the server has hung up.
enum cityrp_status cityrp_client_tcp_send(struct cityrp_client client, bool *is_finished);

// Whether this client's player is the entity, or its owner.
enum cityrp_status cityrp_client_owns(struct cityrp_client client, cityrp_entity entity, bool *owns);

// Asks for an entity's whole state.
enum cityrp_status cityrp_client_request_resync(struct cityrp_client client, cityrp_entity entity);

// Under the external lifecycle, says that the engine has created an entity.
enum cityrp_status cityrp_client_spawn_at(struct cityrp_client client, uint32_t index, cityrp_entity *entity);

// Under the external lifecycle, says that the engine has created a player.
enum cityrp_status cityrp_client_join_at(struct cityrp_client client,
                                         uint32_t index,
                                         uint32_t user_id,
                                         cityrp_entity *player);

// Under the external lifecycle, says that the engine has removed an entity or a player.
enum cityrp_status cityrp_client_despawn(struct cityrp_client client, cityrp_entity entity);

// Claims or guesses a var of `CITYRP_ME` or of an entity that this client owns. It reads as the new value at once.
//
// `outcome` can be null.
enum cityrp_status cityrp_client_set(struct cityrp_client client,
                                     cityrp_entity target,
                                     cityrp_key key,
                                     struct cityrp_value value,
                                     struct cityrp_outcome *outcome);

// Sends a command of its own player. Before the manifest it waits.
enum cityrp_status cityrp_client_command(struct cityrp_client client, cityrp_key key, struct cityrp_value value);

// Sends a command or a request, aimed at an entity or at `CITYRP_ME`. `call` can be null.
//
// A request ends in exactly one `CITYRP_EVENT_ANSWERED`.
enum cityrp_status cityrp_client_call(struct cityrp_client client,
                                      cityrp_entity target,
                                      cityrp_key key,
                                      struct cityrp_value value,
                                      cityrp_call *call);

// Guesses what a call will do to a `predictable` var. The guess stands until the call has ended.
enum cityrp_status cityrp_client_predict(struct cityrp_client client,
                                         cityrp_call call,
                                         cityrp_entity target,
                                         cityrp_key key,
                                         struct cityrp_value value);

// Queues what the player does in this tick. `number` can be null.
enum cityrp_status cityrp_client_send_input(struct cityrp_client client,
                                            cityrp_key key,
                                            struct cityrp_value value,
                                            uint64_t *number);

// The inputs that the server's values do not show yet, in order, as a list. To predict, apply them to those values.
enum cityrp_status cityrp_client_unapplied_inputs(struct cityrp_client client,
                                                  cityrp_key key,
                                                  struct cityrp_value *inputs);

// A `smooth` var as it was a moment ago, blended from the updates on either side. Any other reads as with `cityrp_get`.
enum cityrp_status cityrp_client_sample(struct cityrp_client client,
                                        cityrp_entity target,
                                        cityrp_key key,
                                        double now,
                                        struct cityrp_value *value);

// Reads a schema file, and those that it includes.
enum cityrp_status cityrp_schema_load(const char *path, struct cityrp_schema *schema);

// Reads the text of a schema file, which cannot include others.
enum cityrp_status cityrp_schema_parse(const char *toml, struct cityrp_schema *schema);

// What is allowed but suspect, a line for each. The text lasts until the schema is freed.
enum cityrp_status cityrp_schema_warnings(struct cityrp_schema schema, const char **warnings);

// Frees a schema.
enum cityrp_status cityrp_schema_free(struct cityrp_schema schema);

// Makes a server with no entities, in a session of its own. `config` can be null.
enum cityrp_status cityrp_server_new(struct cityrp_schema schema,
                                     const struct cityrp_server_config *config,
                                     struct cityrp_server *server);

// Frees a server, with its sockets, its store and all that it has lent.
enum cityrp_status cityrp_server_free(struct cityrp_server server);

// The next thing to report, or `CITYRP_EMPTY`.
enum cityrp_status cityrp_server_poll_event(struct cityrp_server server, struct cityrp_event *event);

// If the last event was the change of a collection, what became of its elements.
enum cityrp_status cityrp_server_changed_elements(struct cityrp_server server, struct cityrp_elements *elements);

// Turns all that has happened into messages, and takes back all that the server has lent.
//
// `now` is in seconds since any fixed moment. `host` can be null.
enum cityrp_status cityrp_server_flush(struct cityrp_server server, double now, const struct cityrp_host *host);

// The time by which a flush has something to do, or `CITYRP_EMPTY` if it waits for the game or a client.
enum cityrp_status cityrp_server_next_wakeup(struct cityrp_server server, double *time);

// Replaces the schema. Entities, connections and keys stay, and values stay by name. `dropped` can be null.
enum cityrp_status cityrp_server_reload(struct cityrp_server server,
                                        struct cityrp_schema schema,
                                        struct cityrp_events *dropped);

// Changes level. Players and their connections stay; every other entity and every value goes.
enum cityrp_status cityrp_server_change_world(struct cityrp_server server);

// The vars, each connection's queues and the debounce windows, for people.
enum cityrp_status cityrp_server_dump(struct cityrp_server server, const char **text);

// Answers a request, in any tick after it came.
enum cityrp_status cityrp_server_reply(struct cityrp_server server, cityrp_call call, struct cityrp_value reply);

// Refuses a request, or a command before the next flush.
enum cityrp_status cityrp_server_refuse(struct cityrp_server server, cityrp_call call, const char *reason);

// Tells the owner of an entity, or a player itself, that its prediction of a var is decided.
enum cityrp_status cityrp_server_settle(struct cityrp_server server, cityrp_entity entity, cityrp_key key);

// Reads a connection's first message, before it has a player. `credentials` and `refusal` can be null.
//
// If it is no announcement, that is `CITYRP_ERROR_PEER`, and `refusal` is the message to send before hanging up.
enum cityrp_status cityrp_server_read_announcement(struct cityrp_server server,
                                                   const void *message,
                                                   size_t len,
                                                   struct cityrp_buffer *credentials,
                                                   struct cityrp_buffer *refusal);

// The message that turns away a connection which has no player.
enum cityrp_status cityrp_server_make_goodbye(struct cityrp_server server,
                                              cityrp_reason reason,
                                              const char *text,
                                              struct cityrp_buffer *message);

// Takes one message from a player's client.
enum cityrp_status cityrp_server_receive(struct cityrp_server server,
                                         cityrp_entity player,
                                         const void *message,
                                         size_t len);

// Takes one datagram from a player's client.
enum cityrp_status cityrp_server_receive_datagram(struct cityrp_server server,
                                                  cityrp_entity player,
                                                  const void *datagram,
                                                  size_t len,
                                                  double now);

// The next message for a player's client, or `CITYRP_EMPTY`. Each must arrive whole, once and in order.
enum cityrp_status cityrp_server_poll_message(struct cityrp_server server,
                                              cityrp_entity player,
                                              struct cityrp_buffer *message);

// The next datagram for a player's client, or `CITYRP_EMPTY`. Send it at once, or not at all.
enum cityrp_status cityrp_server_poll_datagram(struct cityrp_server server,
                                               cityrp_entity player,
                                               struct cityrp_buffer *datagram);

// Says whether the transport is full for this player. It then falls behind, and catches up later.
enum cityrp_status cityrp_server_set_backed_up(struct cityrp_server server, cityrp_entity player, bool is_backed_up);

// Sets the budget that a player's datagrams keep within.
enum cityrp_status cityrp_server_set_bytes_per_second(struct cityrp_server server,
                                                      cityrp_entity player,
                                                      size_t bytes_per_second);

// For a transport with smaller datagrams than the server's. Call it before the client's first message is received.
enum cityrp_status cityrp_server_set_datagram_bytes(struct cityrp_server server, cityrp_entity player, size_t bytes);

// Ends a connection, after the tick's sets and events. The player stays until it is despawned. `text` can be null.
enum cityrp_status cityrp_server_close(struct cityrp_server server,
                                       cityrp_entity player,
                                       cityrp_reason reason,
                                       const char *text);

// Describes a player's connection.
enum cityrp_status cityrp_server_connection(struct cityrp_server server,
                                            cityrp_entity player,
                                            struct cityrp_connection *connection);

// Adds a player in the lowest free slot. It is sent nothing until its client speaks.
enum cityrp_status cityrp_server_join(struct cityrp_server server, cityrp_entity *player);

// Adds a player whose slot and UserID the game has chosen.
enum cityrp_status cityrp_server_join_at(struct cityrp_server server,
                                         uint32_t index,
                                         uint32_t user_id,
                                         cityrp_entity *player);

// Adds an entity at a free index. `class_name` can be null.
enum cityrp_status cityrp_server_spawn(struct cityrp_server server, const char *class_name, cityrp_entity *entity);

// Adds an entity at an index that the game has chosen. `class_name` can be null.
enum cityrp_status cityrp_server_spawn_at(struct cityrp_server server,
                                          uint32_t index,
                                          const char *class_name,
                                          cityrp_entity *entity);

// Removes an entity with its vars, or a player with its connection.
enum cityrp_status cityrp_server_despawn(struct cityrp_server server, cityrp_entity entity);

// Hides an entity or a player, so that it exists only for its owner and for those to whom it is shown.
enum cityrp_status cityrp_server_set_hidden(struct cityrp_server server, cityrp_entity entity, bool is_hidden);

// Shows a hidden entity to a player, or stops.
enum cityrp_status cityrp_server_set_shown(struct cityrp_server server,
                                           cityrp_entity player,
                                           cityrp_entity entity,
                                           bool is_shown);

// Shows a hidden entity to a group's members, or stops.
enum cityrp_status cityrp_server_set_shown_to_group(struct cityrp_server server,
                                                    const char *group,
                                                    cityrp_entity entity,
                                                    bool is_shown);

// Puts a player into a group, or takes it out.
enum cityrp_status cityrp_server_set_member(struct cityrp_server server,
                                            const char *group,
                                            cityrp_entity player,
                                            bool is_member);

// Whether a player is in a group.
enum cityrp_status cityrp_server_is_member(struct cityrp_server server,
                                           const char *group,
                                           cityrp_entity player,
                                           bool *is_member);

// Puts an entity on the grid at the two floats of `xy`. With null it is taken off.
enum cityrp_status cityrp_server_set_position(struct cityrp_server server, cityrp_entity entity, const float *xy);

// Says where on the grid a player looks from. With null it looks from nowhere.
enum cityrp_status cityrp_server_set_viewpoint(struct cityrp_server server,
                                               cityrp_entity player,
                                               const struct cityrp_viewpoint *viewpoint);

// Whether an entity exists for a player.
enum cityrp_status cityrp_server_exists_for(struct cityrp_server server,
                                            cityrp_entity player,
                                            cityrp_entity entity,
                                            bool *exists);

// Gives an entity to a player, or with `CITYRP_NONE` to nobody.
enum cityrp_status cityrp_server_set_owner(struct cityrp_server server, cityrp_entity entity, cityrp_entity owner);

// The player who owns an entity, or `CITYRP_NONE`.
enum cityrp_status cityrp_server_owner(struct cityrp_server server, cityrp_entity entity, cityrp_entity *owner);

// Says whether a player can see an entity, for `pvs` vars. Each can at first.
enum cityrp_status cityrp_server_set_visible(struct cityrp_server server,
                                             cityrp_entity player,
                                             cityrp_entity entity,
                                             bool is_visible);

// The same for hearing, and `pas` vars.
enum cityrp_status cityrp_server_set_audible(struct cityrp_server server,
                                             cityrp_entity player,
                                             cityrp_entity entity,
                                             bool is_audible);

// In a callback, the value in question.
enum cityrp_status cityrp_query_value(const struct cityrp_query *query, struct cityrp_value *value);

// In `judge`, refuses the claim. It is refused even if this call fails.
enum cityrp_status cityrp_query_refuse(const struct cityrp_query *query, const char *reason);

// In `judge`, sets this in place of what was claimed. If this call fails, the claim is refused.
enum cityrp_status cityrp_query_rewrite(const struct cityrp_query *query, struct cityrp_value value);

// A player's next input if its time has come, or `CITYRP_EMPTY`. Take all that there are in each tick.
enum cityrp_status cityrp_server_poll_input(struct cityrp_server server,
                                            cityrp_entity player,
                                            struct cityrp_input *input);

// A smooth var as a player saw it when it made the input that was last polled for it, since the last flush.
enum cityrp_status cityrp_server_rewind(struct cityrp_server server,
                                        cityrp_entity player,
                                        cityrp_entity target,
                                        cityrp_key key,
                                        struct cityrp_value *value);

// Says that an entity's smooth vars jump in this tick, so that no client blends them across it.
enum cityrp_status cityrp_server_teleport(struct cityrp_server server, cityrp_entity entity);

// Opens or creates an SQLite file. From now on, bind or unbind every player.
enum cityrp_status cityrp_server_store_open(struct cityrp_server server, const char *path);

// Ties a target to the record `key` in the namespace `space`. Its saved vars cannot be set until that has loaded.
enum cityrp_status cityrp_server_store_bind(struct cityrp_server server,
                                            cityrp_entity target,
                                            const char *space,
                                            const char *key);

// Ties a target to a new record, whose `key` is `prefix` and a unique ending. Nothing has to load.
enum cityrp_status cityrp_server_store_create(struct cityrp_server server,
                                              cityrp_entity target,
                                              const char *space,
                                              const char *prefix,
                                              const char **key);

// Lets a target go unsaved, as for a guest or a bot.
enum cityrp_status cityrp_server_store_unbind(struct cityrp_server server, cityrp_entity target);

// Removes a record that is not bound.
enum cityrp_status cityrp_server_store_delete(struct cityrp_server server, const char *space, const char *key);

// Takes the tick's changes, and applies the loads that have ended. Call it once a tick. It never waits.
enum cityrp_status cityrp_server_store_update(struct cityrp_server server, struct cityrp_events *events);

// Returns once every change is on the disk, and every load has ended. Call it before the server is freed.
enum cityrp_status cityrp_server_store_sync(struct cityrp_server server);

// Listens on an address such as "127.0.0.1:7744". With port 0 the system picks one. `port` can be null.
//
// With `asks_first`, each client waits as a `CITYRP_EVENT_APPLICANT`. Otherwise it gets the lowest free slot.
enum cityrp_status cityrp_server_tcp_listen(struct cityrp_server server,
                                            const char *address,
                                            bool asks_first,
                                            uint16_t *port);

// Accepts connections, and takes what has arrived. Call it first in a tick. Without `asks_first`, `events` can be null.
enum cityrp_status cityrp_server_tcp_receive(struct cityrp_server server, double now, struct cityrp_events *events);

// Gives the lowest free slot to a client that waits. `CITYRP_ERROR_ENDED` if it has gone, or the server is full.
enum cityrp_status cityrp_server_tcp_admit(struct cityrp_server server, uint64_t ticket, cityrp_entity *player);

// Ends a client's wait with a goodbye. `text` can be null.
enum cityrp_status cityrp_server_tcp_turn_away(struct cityrp_server server, uint64_t ticket, const char *text);

// Sends what is queued, and removes the players whose connection has ended. Call it after the flush.
//
// `connections`, which can be null, is how many sockets are still open.
enum cityrp_status cityrp_server_tcp_send(struct cityrp_server server, size_t *connections);

// Stops listening, and ends every connection. Go on ticking until none is open. `text` can be null.
enum cityrp_status cityrp_server_tcp_shut_down(struct cityrp_server server, const char *text);

// Sets a var, or with nil clears it. The value is rounded by the var's codec. `outcome` can be null.
enum cityrp_status cityrp_server_set(struct cityrp_server server,
                                     cityrp_entity target,
                                     cityrp_key key,
                                     struct cityrp_value value,
                                     struct cityrp_outcome *outcome);

// As `cityrp_get`, but the value that waits in a debounce window if there is one.
enum cityrp_status cityrp_server_latest(struct cityrp_server server,
                                        cityrp_entity target,
                                        cityrp_key key,
                                        struct cityrp_value *value);

// Queues an event for the var's audience.
enum cityrp_status cityrp_server_emit(struct cityrp_server server,
                                      cityrp_entity target,
                                      cityrp_key key,
                                      struct cityrp_value value);

// The same, for those of `len` players that are in its audience.
enum cityrp_status cityrp_server_emit_to(struct cityrp_server server,
                                         const cityrp_entity *players,
                                         size_t len,
                                         cityrp_entity target,
                                         cityrp_key key,
                                         struct cityrp_value value);

// Decides again who gets a var. `CITYRP_NONE` stands for every player, or for every entity.
enum cityrp_status cityrp_server_invalidate(struct cityrp_server server,
                                            cityrp_entity player,
                                            cityrp_entity target,
                                            cityrp_key key);

// The bytes that a var's values have taken, over all clients.
enum cityrp_status cityrp_server_bytes_sent(struct cityrp_server server, cityrp_key key, uint64_t *bytes);

// The number of elements in a list, array, map or table.
enum cityrp_status cityrp_server_count(struct cityrp_server server,
                                       cityrp_entity target,
                                       cityrp_key key,
                                       size_t *count);

// The item at a position from 0 or under a map's key, or `CITYRP_EMPTY`.
enum cityrp_status cityrp_server_item(struct cityrp_server server,
                                      cityrp_entity target,
                                      cityrp_key key,
                                      struct cityrp_value index,
                                      struct cityrp_value *item);

// Replaces the item at a position, or sets the one under a map's key.
enum cityrp_status cityrp_server_put(struct cityrp_server server,
                                     cityrp_entity target,
                                     cityrp_key key,
                                     struct cityrp_value index,
                                     struct cityrp_value item);

// Removes the item at a position, or any that is under a map's key.
enum cityrp_status cityrp_server_remove(struct cityrp_server server,
                                        cityrp_entity target,
                                        cityrp_key key,
                                        struct cityrp_value index);

// Adds an item at the end of a list.
enum cityrp_status cityrp_server_push(struct cityrp_server server,
                                      cityrp_entity target,
                                      cityrp_key key,
                                      struct cityrp_value item);

// Adds an item at a position in a list, and moves up those from there on.
enum cityrp_status cityrp_server_insert(struct cityrp_server server,
                                        cityrp_entity target,
                                        cityrp_key key,
                                        size_t position,
                                        struct cityrp_value item);

// What went wrong in this thread's last call that failed. It is never null, and lasts until the next that fails.
const char *cityrp_error_message(void);

// No value.
struct cityrp_value cityrp_nil(void);

// True or false.
struct cityrp_value cityrp_bool(bool value);

// A whole number.
struct cityrp_value cityrp_int(int64_t value);

// A whole number that may be above `INT64_MAX`.
struct cityrp_value cityrp_uint(uint64_t value);

// Any number.
struct cityrp_value cityrp_number(double value);

// Text up to its NUL, or an enum's member. It points to `text`. If that is null, the call that is given it fails.
struct cityrp_value cityrp_text(const char *text);

// Any bytes. It points to `bytes`.
struct cityrp_value cityrp_bytes(const void *bytes, size_t len);

// A vector or a normal.
struct cityrp_value cityrp_vector(float x, float y, float z);

// An angle, in degrees.
struct cityrp_value cityrp_angle(float pitch, float yaw, float roll);

// A colour.
struct cityrp_value cityrp_color(uint8_t r, uint8_t g, uint8_t b, uint8_t a);

// A reference to an entity or a player, or nil for `CITYRP_NONE`.
struct cityrp_value cityrp_reference(cityrp_entity entity);

// A list or an array. It points to `items`.
struct cityrp_value cityrp_list(const struct cityrp_value *items, size_t len);

// A table, a map, a struct or a variant. It points to `items`, which holds a key and a value for each pair.
struct cityrp_value cityrp_table(const struct cityrp_value *items, size_t pairs);

// What a table, a map, a struct or a variant has under this name. It is nil if there is no such thing.
struct cityrp_value cityrp_field(struct cityrp_value table, const char *name);

// Looks a var up by name. A client has those of its own schema at once, and the server's once it is ready.
enum cityrp_status cityrp_find_key(struct cityrp_world world, const char *name, cityrp_key *key);

// Every var.
enum cityrp_status cityrp_list_vars(struct cityrp_world world, struct cityrp_vars *vars);

// A var's value, or its default, or nil.
enum cityrp_status cityrp_get(struct cityrp_world world,
                              cityrp_entity target,
                              cityrp_key key,
                              struct cityrp_value *value);

// Whether a var has a value of its own, rather than its default.
enum cityrp_status cityrp_is_set(struct cityrp_world world, cityrp_entity target, cityrp_key key, bool *is_set);

// The entity or player at an index, or `CITYRP_NONE`.
enum cityrp_status cityrp_entity_at(struct cityrp_world world, uint32_t index, cityrp_entity *entity);

// Describes an entity. One that has gone is `CITYRP_ERROR_STALE`, once it can no longer be read.
enum cityrp_status cityrp_describe(struct cityrp_world world, cityrp_entity entity, struct cityrp_entity_info *info);

// The entities of a class, by index. With a null class it is every entity and player.
enum cityrp_status cityrp_list_entities(struct cityrp_world world,
                                        const char *class_name,
                                        struct cityrp_entities *entities);

// Every player, by index.
enum cityrp_status cityrp_list_players(struct cityrp_world world, struct cityrp_entities *players);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* CITYRP_H */
