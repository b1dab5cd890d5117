/* Uses the whole interface as a game would. Run it in a folder that it may write to, with city.toml as its argument. */
#define _POSIX_C_SOURCE 200809L
#include <time.h>

#include "check.h"

static cityrp_schema schema;
static cityrp_server server;
static cityrp_client client;
static cityrp_entity player;
static cityrp_host host;
static double now;

static cityrp_key key(const char *name) {
    cityrp_key found;
    OK(cityrp_find_key(server.world, name, &found));
    return found;
}

static cityrp_value get(cityrp_world world, cityrp_entity target, const char *name) {
    cityrp_value value;
    OK(cityrp_get(world, target, key(name), &value));
    return value;
}

static void set(cityrp_entity target, const char *name, cityrp_value value) {
    OK(cityrp_server_set(server, target, key(name), value, NULL));
}

/* The client's handle for one of the server's. */
static cityrp_entity seen(cityrp_entity entity) {
    cityrp_entity_info info;
    OK(cityrp_describe(server.world, entity, &info));
    OK(cityrp_entity_at(client.world, info.index, &entity));
    return entity;
}

static cityrp_entity spawn(const char *class_name) {
    cityrp_entity entity;
    OK(cityrp_server_spawn(server, class_name, &entity));
    return entity;
}

static void tick(int count) {
    cityrp_buffer it;
    while (count--) {
        now += 1 / 64.0;
        OK(cityrp_client_flush(client, now));
        while (!cityrp_client_poll_message(client, &it)) cityrp_server_receive(server, player, it.bytes, it.len);
        while (!cityrp_client_poll_datagram(client, &it)) cityrp_server_receive_datagram(server, player, it.bytes, it.len, now);
        OK(cityrp_server_flush(server, now, &host));
        while (!cityrp_server_poll_message(server, player, &it)) OK(cityrp_client_receive(client, it.bytes, it.len));
        while (!cityrp_server_poll_datagram(server, player, &it)) cityrp_client_receive_datagram(client, it.bytes, it.len, now);
    }
}

static cityrp_event on_server(cityrp_event_kind kind) {
    cityrp_event event;
    do OK(cityrp_server_poll_event(server, &event));
    while (event.kind != kind);
    return event;
}

static cityrp_event on_client(cityrp_event_kind kind) {
    cityrp_event event;
    do OK(cityrp_client_poll_event(client, &event));
    while (event.kind != kind);
    return event;
}

static cityrp_client_state state(void) {
    cityrp_client_state it;
    OK(cityrp_client_describe(client, now, &it));
    return it;
}

static void start(void) {
    const cityrp_client_config config = {.has_datagrams = true, .credentials = "key", .credentials_len = 3};
    cityrp_buffer first, credentials;
    OK(cityrp_server_new(schema, NULL, &server));
    OK(cityrp_client_new(&schema, &config, &client));
    OK(cityrp_client_poll_message(client, &first));
    OK(cityrp_server_read_announcement(server, first.bytes, first.len, &credentials, NULL));
    CHECK(credentials.len == 3 && !memcmp(credentials.bytes, "key", 3));
    OK(cityrp_server_join(server, &player));
    OK(cityrp_server_set_datagram_bytes(server, player, 512));
    OK(cityrp_server_receive(server, player, first.bytes, first.len));
    tick(3);
    CHECK(on_server(CITYRP_EVENT_READY).entity == player && on_server(CITYRP_EVENT_BOOTSTRAPPED).entity == player);
    CHECK(!strcmp(on_client(CITYRP_EVENT_READY).text, "first"));
    on_client(CITYRP_EVENT_BOOTSTRAPPED);
    CHECK(state().is_bootstrapped && state().me == seen(player));
}

static void stop(void) {
    OK(cityrp_client_free(client));
    OK(cityrp_server_free(server));
    memset(&host, 0, sizeof host);
}

static cityrp_value carried(cityrp_entity thing, const char *name, cityrp_value value) {
    set(thing, name, value);
    tick(1);
    return get(client.world, seen(thing), name);
}

static void values(void) {
    cityrp_entity thing = spawn("door");
    cityrp_value items[] = {cityrp_int(1), cityrp_text("two")};
    cityrp_value pairs[] = {cityrp_text("list"), cityrp_list(items, 2), cityrp_text("me"), cityrp_reference(player)};
    cityrp_value bits = {.kind = CITYRP_BITS, .bytes = "\x35\x01", .len = 9}, it, first;
    bool is_set;

    CHECK(carried(thing, "thing.any", cityrp_bool(true)).integer == 1);
    CHECK(carried(thing, "thing.any", cityrp_int(INT64_MIN)).integer == INT64_MIN);
    it = carried(thing, "thing.any", cityrp_uint(UINT64_MAX));
    CHECK(it.kind == CITYRP_UINT && (uint64_t)it.integer == UINT64_MAX);
    CHECK(carried(thing, "thing.any", cityrp_number(0.1)).number == 0.1);
    CHECK(carried(thing, "thing.any", cityrp_number(3)).number == 3);
    CHECK(carried(thing, "thing.any", cityrp_vector(1, 2, 3)).xyz[2] == 3);
    CHECK(carried(thing, "thing.any", cityrp_angle(0, 90, 0)).kind == CITYRP_ANGLE);
    CHECK(carried(thing, "thing.any", cityrp_color(1, 2, 3, 4)).rgba[3] == 4);
    it = carried(thing, "thing.any", cityrp_bytes("a\xff!?", 3));
    CHECK(it.len == 3 && !memcmp(it.bytes, "a\xff!", 4));
    it = carried(thing, "thing.bits", bits);
    CHECK(it.kind == CITYRP_BITS && it.len == 9 && it.bytes[0] == 0x35);
    it = carried(thing, "thing.twin", cityrp_reference(thing));
    CHECK(it.entity == seen(thing));

    /* What is lent outlasts later calls, and can be handed back. */
    first = carried(thing, "thing.any", cityrp_table(pairs, 2));
    for (int i = 0; i < 100; i++) get(client.world, seen(thing), "thing.any");
    CHECK(!strcmp(cityrp_field(first, "list").items[3].bytes, "two") && cityrp_field(first, "me").entity == seen(player));
    CHECK(cityrp_field(first, "none").kind == CITYRP_NIL);
    set(player, "thing.any", get(server.world, thing, "thing.any"));
    CHECK(cityrp_field(get(server.world, player, "thing.any"), "me").entity == player);

    CHECK(carried(thing, "thing.any", cityrp_nil()).kind == CITYRP_NIL);
    OK(cityrp_is_set(client.world, CITYRP_GLOBALS, key("city.hour"), &is_set));
    CHECK(!is_set && get(client.world, CITYRP_GLOBALS, "city.hour").integer == 8);
}

static void changes(void) {
    cityrp_entity thing = spawn(NULL);
    cityrp_key stock = key("thing.stock");
    cityrp_outcome outcome;
    cityrp_elements elements;
    cityrp_value value;
    cityrp_event event;
    uint64_t bytes;
    size_t count;
    double due;

    set(CITYRP_GLOBALS, "city.hour", cityrp_int(9));
    tick(1);
    event = on_client(CITYRP_EVENT_CHANGED);
    CHECK(event.entity == CITYRP_GLOBALS && !strcmp(event.name, "city.hour"));
    CHECK(event.value.integer == 9 && event.old_value.integer == 8 && on_client(CITYRP_EVENT_TICK).time == now);
    CHECK(on_server(CITYRP_EVENT_CHANGED).key == key("city.hour"));
    OK(cityrp_server_bytes_sent(server, key("city.hour"), &bytes));
    CHECK(bytes == 1);

    OK(cityrp_server_push(server, thing, stock, cityrp_int(5)));
    IS(CITYRP_ERROR_ROLE, cityrp_server_changed_elements(server, &elements));
    on_server(CITYRP_EVENT_CHANGED);
    OK(cityrp_server_changed_elements(server, &elements));
    CHECK(elements.len == 1 && elements.items[0].value.integer == 5 && !elements.items[0].has_old_value);
    OK(cityrp_server_insert(server, thing, stock, 0, cityrp_int(4)));
    OK(cityrp_server_put(server, thing, stock, cityrp_int(1), cityrp_int(6)));
    IS(CITYRP_ERROR_ELEMENT, cityrp_server_put(server, thing, stock, cityrp_int(7), cityrp_int(6)));
    OK(cityrp_server_count(server, thing, stock, &count));
    OK(cityrp_server_item(server, thing, stock, cityrp_int(1), &value));
    CHECK(count == 2 && value.integer == 6);
    IS(CITYRP_EMPTY, cityrp_server_item(server, thing, stock, cityrp_int(2), &value));
    tick(1);
    on_client(CITYRP_EVENT_CHANGED);
    OK(cityrp_server_remove(server, thing, stock, cityrp_int(0)));
    tick(1);
    on_client(CITYRP_EVENT_CHANGED);
    OK(cityrp_client_changed_elements(client, &elements));
    CHECK(elements.len == 1 && !elements.items[0].has_value && elements.items[0].old_value.integer == 4);

    set(thing, "thing.price", cityrp_int(1));
    tick(1);
    OK(cityrp_server_set(server, thing, key("thing.price"), cityrp_int(2), &outcome));
    OK(cityrp_server_latest(server, thing, key("thing.price"), &value));
    CHECK(outcome.deferred && value.integer == 2 && get(server.world, thing, "thing.price").integer == 1);
    OK(cityrp_server_next_wakeup(server, &due));
    CHECK(due >= now && due <= now + 0.5);

    OK(cityrp_server_emit_to(server, NULL, 0, CITYRP_GLOBALS, key("city.bell"), cityrp_text("for nobody")));
    OK(cityrp_server_emit_to(server, &player, 1, CITYRP_GLOBALS, key("city.bell"), cityrp_text("ding")));
    OK(cityrp_server_emit(server, CITYRP_GLOBALS, key("city.bell"), cityrp_text("dong")));
    tick(1);
    CHECK(!strcmp(on_client(CITYRP_EVENT_EMITTED).value.bytes, "ding"));
    CHECK(!strcmp(on_client(CITYRP_EVENT_EMITTED).value.bytes, "dong"));
}

static bool may_see(void *context, const cityrp_query *query) {
    cityrp_value value;
    OK(cityrp_query_value(query, &value));
    CHECK(query->viewer == player && query->key == key("thing.code"));
    CHECK(value.integer == get(query->world, query->subject, "thing.code").integer);
    IS(CITYRP_ERROR_BUSY, cityrp_server_despawn(server, query->subject));
    IS(CITYRP_ERROR_BUSY, cityrp_server_free(server));
    IS(CITYRP_ERROR_ROLE, cityrp_query_refuse(query, "no claim"));
    return *(bool *)context;
}

static bool omits(void *context, const cityrp_query *query) {
    (void)context;
    return query->key == key("thing.dust");
}

static void judge(void *context, const cityrp_query *claim) {
    cityrp_value value;
    (void)context;
    OK(cityrp_query_value(claim, &value));
    if (!strcmp(value.bytes, "admin")) OK(cityrp_query_refuse(claim, "reserved"));
    if (!strcmp(value.bytes, "darn")) OK(cityrp_query_rewrite(claim, cityrp_text("****")));
    if (!strcmp(value.bytes, "oops")) IS(CITYRP_ERROR_NULL, cityrp_query_rewrite(claim, cityrp_text(NULL)));
}

static const char *claimed(const char *status) {
    OK(cityrp_client_set(client, CITYRP_ME, key("player.status"), cityrp_text(status), NULL));
    tick(3);
    return get(client.world, CITYRP_ME, "player.status").bytes;
}

static void audiences(void) {
    cityrp_entity thing = spawn(NULL);
    bool has_key = false;
    cityrp_outcome outcome;
    host = (cityrp_host){.context = &has_key, .may_see = may_see, .omits = omits, .judge = judge};

    CHECK(carried(thing, "thing.code", cityrp_int(4711)).kind == CITYRP_NIL);
    has_key = true;
    OK(cityrp_server_invalidate(server, CITYRP_NONE, thing, key("thing.code")));
    tick(1);
    CHECK(get(client.world, seen(thing), "thing.code").integer == 4711);
    CHECK(carried(thing, "thing.dust", cityrp_int(1)).kind == CITYRP_NIL);
    OK(cityrp_client_request_resync(client, seen(thing)));
    tick(2);
    CHECK(get(client.world, seen(thing), "thing.dust").integer == 1);

    OK(cityrp_server_set_visible(server, player, thing, false));
    CHECK(carried(thing, "thing.glow", cityrp_int(1)).kind == CITYRP_NIL);
    CHECK(carried(thing, "thing.hum", cityrp_int(1)).integer == 1);
    OK(cityrp_server_set_audible(server, player, thing, false));
    CHECK(carried(thing, "thing.hum", cityrp_int(2)).integer == 1);

    CHECK(!strcmp(claimed("darn"), "****") && !strcmp(claimed("baking"), "baking") && !strcmp(claimed("admin"), "baking"));
    CHECK(!strcmp(on_client(CITYRP_EVENT_REFUSED).text, "reserved") && !strcmp(claimed("oops"), "baking"));
    OK(cityrp_client_set(client, CITYRP_ME, key("player.status"), cityrp_text("far too long"), &outcome));
    CHECK(outcome.changed && outcome.truncated);
}

static bool exists(cityrp_entity entity) {
    bool it;
    tick(1);
    OK(cityrp_server_exists_for(server, player, entity, &it));
    CHECK(it == (seen(entity) != CITYRP_NONE));
    return it;
}

static void hiding(void) {
    const cityrp_viewpoint viewpoint = {{0, 0}, 100, 150};
    const float near[2] = {90, 0}, edge[2] = {140, 0};
    cityrp_entity thing = spawn("door");
    cityrp_entities entities;
    cityrp_entity_info info;
    cityrp_event event;
    bool is_member;

    OK(cityrp_server_set_hidden(server, thing, true));
    CHECK(!exists(thing));
    OK(cityrp_server_set_shown(server, player, thing, true));
    CHECK(exists(thing));
    OK(cityrp_list_entities(client.world, "door", &entities));
    CHECK(entities.len == 1 && entities.items[0] == seen(thing));
    OK(cityrp_list_entities(client.world, NULL, &entities));
    CHECK(entities.len == 2);
    OK(cityrp_server_set_shown(server, player, thing, false));
    CHECK(!exists(thing));
    event = on_client(CITYRP_EVENT_DESPAWNED);
    OK(cityrp_describe(client.world, event.entity, &info));
    CHECK(event.flag && !strcmp(info.class_name, "door") && !info.is_player);

    OK(cityrp_server_set_shown_to_group(server, "police", thing, true));
    IS(CITYRP_ERROR_STALE, (tick(1), cityrp_describe(client.world, event.entity, &info)));
    OK(cityrp_server_set_member(server, "police", player, true));
    OK(cityrp_server_is_member(server, "police", player, &is_member));
    CHECK(is_member && exists(thing));
    OK(cityrp_server_set_member(server, "police", player, false));

    OK(cityrp_server_set_viewpoint(server, player, &viewpoint));
    CHECK(!cityrp_server_set_position(server, thing, edge) && !exists(thing));
    CHECK(!cityrp_server_set_position(server, thing, near) && exists(thing));
    CHECK(!cityrp_server_set_position(server, thing, edge) && exists(thing));
    CHECK(!cityrp_server_set_position(server, thing, NULL) && !exists(thing));
}

static void calls(void) {
    cityrp_entity gun = spawn(NULL), owner, victim, heir;
    cityrp_call call;
    cityrp_event event;
    double due;
    bool owns;

    OK(cityrp_server_spawn_at(server, 500, NULL, &victim));
    OK(cityrp_server_set_owner(server, gun, player));
    OK(cityrp_server_owner(server, gun, &owner));
    CHECK(owner == player && carried(gun, "thing.ammo", cityrp_int(30)).integer == 30);
    OK(cityrp_client_owns(client, seen(gun), &owns));
    CHECK(owns && on_client(CITYRP_EVENT_OWNERSHIP).flag);

    OK(cityrp_client_call(client, seen(gun), key("thing.fire"), cityrp_reference(seen(victim)), &call));
    OK(cityrp_client_predict(client, call, seen(gun), key("thing.ammo"), cityrp_int(29)));
    tick(1);
    OK(cityrp_server_despawn(server, victim));
    OK(cityrp_server_spawn_at(server, 500, NULL, &heir));
    event = on_server(CITYRP_EVENT_COMMAND);
    CHECK(event.sender == player && event.entity == gun && event.value.entity == victim);
    CHECK(get(client.world, seen(gun), "thing.ammo").integer == 29);
    OK(cityrp_server_refuse(server, event.call, "jammed"));
    tick(1);
    CHECK(get(client.world, seen(gun), "thing.ammo").integer == 30);
    CHECK(on_client(CITYRP_EVENT_REFUSED).key == key("thing.fire"));

    OK(cityrp_client_set(client, seen(gun), key("thing.ammo"), cityrp_int(1), NULL));
    OK(cityrp_server_settle(server, gun, key("thing.ammo")));
    tick(1);
    CHECK(get(client.world, seen(gun), "thing.ammo").integer == 30);

    OK(cityrp_client_command(client, key("player.say"), cityrp_text("hello")));
    OK(cityrp_client_call(client, seen(gun), key("thing.buy"), cityrp_int(200), &call));
    tick(1);
    OK(cityrp_client_next_wakeup(client, &due));
    CHECK(!strcmp(on_server(CITYRP_EVENT_COMMAND).value.bytes, "hello"));
    event = on_server(CITYRP_EVENT_REQUEST);
    tick(5);
    IS(CITYRP_ERROR_VALUE, cityrp_server_reply(server, event.call, cityrp_int(256)));
    OK(cityrp_server_reply(server, event.call, cityrp_int(50)));
    IS(CITYRP_ERROR_ENDED, cityrp_server_refuse(server, event.call, "twice"));
    tick(1);
    event = on_client(CITYRP_EVENT_ANSWERED);
    CHECK(event.call == call && event.status == CITYRP_OK && event.value.integer == 50);

    OK(cityrp_client_call(client, CITYRP_ME, key("thing.buy"), cityrp_int(1), NULL));
    tick(1);
    now += 11;
    tick(1);
    CHECK(on_client(CITYRP_EVENT_ANSWERED).status == CITYRP_ERROR_TIMED_OUT);
}

static float priority(void *context, const cityrp_query *query) {
    (void)query;
    ++*(int *)context;
    return 2;
}

static void movement(void) {
    cityrp_entity things[100];
    cityrp_key x = key("thing.x"), stride = key("player.stride");
    cityrp_value drawn = cityrp_nil(), rewound, waiting;
    cityrp_connection connection;
    cityrp_input input;
    uint64_t number;
    int asked = 0;

    for (int i = 0; i < 100; i++) things[i] = spawn(NULL);
    for (int step = 1; step <= 40; step++) {
        set(things[0], "thing.x", cityrp_number(step));
        tick(1);
        OK(cityrp_client_sample(client, seen(things[0]), x, now, &drawn));
    }
    CHECK(30 < drawn.number && drawn.number < 40 && state().sample_time < state().server_time);
    OK(cityrp_client_send_input(client, stride, cityrp_int(-1), &number));
    OK(cityrp_client_unapplied_inputs(client, stride, &waiting));
    CHECK(waiting.len == 1 && waiting.items[0].integer == -1);
    tick(1);
    OK(cityrp_server_poll_input(server, player, &input));
    OK(cityrp_server_rewind(server, player, things[0], x, &rewound));
    CHECK(input.number == number && input.value.integer == -1 && input.seen_at > 0);
    CHECK(drawn.number - 1.1 < rewound.number && rewound.number < drawn.number + 1.1);
    IS(CITYRP_EMPTY, cityrp_server_poll_input(server, player, &input));

    set(things[0], "thing.x", cityrp_number(1000));
    OK(cityrp_server_teleport(server, things[0]));
    for (int step = 0; step < 20; step++) {
        tick(1);
        OK(cityrp_client_sample(client, seen(things[0]), x, now + 0.005, &drawn));
        CHECK(drawn.number < 50 || drawn.number == 1000);
    }
    CHECK(drawn.number == 1000 && state().last_applied_input == number);

    host = (cityrp_host){.context = &asked, .priority = priority};
    OK(cityrp_server_set_bytes_per_second(server, player, 1000));
    for (int step = 0; step < 20; step++) {
        for (int i = 0; i < 100; i++) set(things[i], "thing.x", cityrp_number(step * 0.37 + i));
        tick(1);
    }
    OK(cityrp_server_connection(server, player, &connection));
    CHECK(asked > 0 && connection.uses_datagrams && connection.datagrams_sent > 40 && strstr(connection.features, "calls"));
}

static void starting_over(void) {
    cityrp_entity thing = spawn(NULL);
    cityrp_schema narrow;
    cityrp_events dropped;
    cityrp_event event;
    const char *dump;

    OK(cityrp_server_set_backed_up(server, player, true));
    tick(1);
    CHECK(seen(thing) == CITYRP_NONE);
    OK(cityrp_server_set_backed_up(server, player, false));
    set(thing, "thing.any", cityrp_int(7));
    CHECK(carried(thing, "thing.price", cityrp_int(300)).integer == 300);

    OK(cityrp_schema_parse("var = [{ name = 'thing.any' }, { name = 'thing.price', codec = 'ubyte' }]", &narrow));
    OK(cityrp_server_reload(server, narrow, &dropped));
    OK(cityrp_schema_free(narrow));
    CHECK(dropped.len == 1 && dropped.items[0].entity == thing && dropped.items[0].value.integer == 300);
    tick(2);
    on_client(CITYRP_EVENT_SCHEMA_CHANGED);
    CHECK(get(client.world, seen(thing), "thing.any").integer == 7);
    OK(cityrp_server_dump(server, &dump));
    CHECK(strstr(dump, "thing.any") != NULL);

    OK(cityrp_server_change_world(server));
    tick(2);
    CHECK(!strcmp(on_client(CITYRP_EVENT_READY).text, "new"));
    IS(CITYRP_ERROR_STALE, cityrp_server_despawn(server, thing));

    OK(cityrp_server_close(server, player, CITYRP_REASON_FLOOD, "hush"));
    tick(1);
    event = on_client(CITYRP_EVENT_CLOSED);
    CHECK(event.reason == CITYRP_REASON_FLOOD && !strcmp(event.text, "hush") && state().is_closed);
    CHECK(on_server(CITYRP_EVENT_CLOSED).entity == player);
}

static void inside_an_engine(void) {
    cityrp_entity thing, other, mirrored;
    cityrp_schema external;
    cityrp_entities players;
    cityrp_entity_info info;
    cityrp_vars vars;

    stop();
    OK(cityrp_schema_parse("layout.lifecycle = 'external'\nvar = [{ name = 'thing.any' }]", &external));
    OK(cityrp_server_new(external, &(cityrp_server_config){.features = "ticks", .split_bytes = 1024}, &server));
    OK(cityrp_schema_free(external));
    OK(cityrp_client_new(NULL, NULL, &client));
    OK(cityrp_server_join_at(server, 3, 77, &player));
    OK(cityrp_server_join_at(server, 4, 78, &other));
    OK(cityrp_server_spawn_at(server, 200, NULL, &thing));
    set(thing, "thing.any", cityrp_int(5));
    tick(2);
    CHECK(!strcmp(state().features, "ticks") && seen(thing) == CITYRP_NONE);
    OK(cityrp_list_vars(client.world, &vars));
    CHECK(vars.len == 1 && vars.items[0].key == key("thing.any") && !strcmp(vars.items[0].codec, "auto"));

    OK(cityrp_client_spawn_at(client, 200, &mirrored));
    OK(cityrp_client_join_at(client, 4, 78, &other));
    tick(2);
    CHECK(get(client.world, mirrored, "thing.any").integer == 5);
    OK(cityrp_list_players(client.world, &players));
    OK(cityrp_describe(client.world, players.items[1], &info));
    CHECK(players.len == 2 && info.is_player && info.user_id == 78);
    OK(cityrp_client_despawn(client, mirrored));
    CHECK(seen(thing) == CITYRP_NONE);
}

static void saving(void) {
    cityrp_events events;
    const char *created;

    for (int run = 0; run < 2; run++) {
        OK(cityrp_server_store_open(server, "city.db"));
        OK(cityrp_server_store_bind(server, player, "account", "7"));
        IS(CITYRP_ERROR_NOT_READY, cityrp_server_set(server, player, key("player.money"), cityrp_int(1), NULL));
        OK(cityrp_server_store_sync(server));
        OK(cityrp_server_store_update(server, &events));
        CHECK(events.len == 1 && events.items[0].kind == CITYRP_EVENT_LOADED && events.items[0].flag == (run == 0));
        CHECK(get(server.world, player, "player.money").integer == 100 * run);
        set(player, "player.money", cityrp_int(100));
        OK(cityrp_server_store_unbind(server, player));
        OK(cityrp_server_store_create(server, player, "guest", "g", &created));
        IS(CITYRP_ERROR_STORE, cityrp_server_store_delete(server, "guest", created));
        OK(cityrp_server_store_unbind(server, player));
        OK(cityrp_server_store_delete(server, "guest", created));
        OK(cityrp_server_store_sync(server));
        stop();
        start();
    }
}

/* Ticks until the client reports `kind`. Only the key is admitted. */
static cityrp_event over_tcp_until(cityrp_event_kind kind) {
    cityrp_events events;
    cityrp_event event;
    for (int step = 0; step < 2000; step++) {
        now += 0.001;
        OK(cityrp_server_tcp_receive(server, now, &events));
        for (size_t i = 0; i < events.len; i++) {
            event = events.items[i];
            if (event.kind != CITYRP_EVENT_APPLICANT) continue;
            if (strcmp(event.value.bytes, "key")) OK(cityrp_server_tcp_turn_away(server, event.number, "who?"));
            else OK(cityrp_server_tcp_admit(server, event.number, &player));
            IS(CITYRP_ERROR_ENDED, cityrp_server_tcp_turn_away(server, event.number, NULL));
        }
        OK(cityrp_server_flush(server, now, NULL));
        OK(cityrp_server_tcp_send(server, NULL));
        OK(cityrp_client_tcp_receive(client));
        OK(cityrp_client_flush(client, now));
        OK(cityrp_client_tcp_send(client, NULL));
        while (!cityrp_client_poll_event(client, &event))
            if (event.kind == kind) return event;
        nanosleep(&(struct timespec){0, 5000000}, NULL);
    }
    CHECK(!"the event came");
    return event;
}

static void over_tcp(void) {
    char address[32];
    uint16_t port;

    OK(cityrp_client_close(client, CITYRP_REASON_OTHER, NULL));
    tick(1);
    on_client(CITYRP_EVENT_CLOSED);
    OK(cityrp_server_despawn(server, on_server(CITYRP_EVENT_CLOSED).entity));
    OK(cityrp_server_tcp_listen(server, "127.0.0.1:0", true, &port));
    snprintf(address, sizeof address, "127.0.0.1:%u", (unsigned)port);
    set(CITYRP_GLOBALS, "city.hour", cityrp_int(23));

    OK(cityrp_client_set_credentials(client, "guess", 5));
    OK(cityrp_client_reconnect(client));
    OK(cityrp_client_tcp_connect(client, address));
    CHECK(!strcmp(over_tcp_until(CITYRP_EVENT_CLOSED).text, "who?"));

    OK(cityrp_client_set_credentials(client, "key", 3));
    OK(cityrp_client_reconnect(client));
    OK(cityrp_client_tcp_connect(client, address));
    CHECK(!strcmp(over_tcp_until(CITYRP_EVENT_READY).text, "same"));
    OK(cityrp_server_emit(server, CITYRP_GLOBALS, key("city.bell"), cityrp_text("closing")));
    over_tcp_until(CITYRP_EVENT_EMITTED);
    CHECK(get(client.world, CITYRP_GLOBALS, "city.hour").integer == 23 && !strstr(state().features, "datagrams"));
    OK(cityrp_server_tcp_shut_down(server, "good night"));
    CHECK(over_tcp_until(CITYRP_EVENT_CLOSED).reason == CITYRP_REASON_SHUTDOWN);
}

static void turning_away(void) {
    cityrp_buffer goodbye;
    IS(CITYRP_ERROR_PEER, cityrp_server_read_announcement(server, "GET /", 5, NULL, &goodbye));
    OK(cityrp_client_receive(client, goodbye.bytes, goodbye.len));
    CHECK(on_client(CITYRP_EVENT_CLOSED).reason == CITYRP_REASON_MALFORMED);
    OK(cityrp_client_reconnect(client));
    OK(cityrp_server_make_goodbye(server, CITYRP_REASON_OTHER, "full", &goodbye));
    OK(cityrp_client_receive(client, goodbye.bytes, goodbye.len));
    CHECK(!strcmp(on_client(CITYRP_EVENT_CLOSED).text, "full"));
}

int main(int count, char **arguments) {
    void (*const parts[])(void) = {
        values, changes, audiences, hiding, calls, movement, starting_over, inside_an_engine, saving, over_tcp, turning_away,
    };
    const char *warnings;
    CHECK(count == 2);
    OK(cityrp_schema_load(arguments[1], &schema));
    OK(cityrp_schema_warnings(schema, &warnings));
    CHECK(!*warnings);
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) {
        start();
        parts[i]();
        stop();
    }
    OK(cityrp_schema_free(schema));
    return 0;
}
