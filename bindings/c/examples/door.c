/* A server and a client in one process. The client buys a door. */
#include <stdio.h>
#include <stdlib.h>

#include "cityrp.h"

#define TRY(call) ((call) == CITYRP_OK ? (void)0 : (fprintf(stderr, "%s\n", cityrp_error_message()), exit(1)))

static const char SCHEMA[] = "var = [\n"
                             "  { name = 'door.holder', codec = 'player' },\n"
                             "  { name = 'door.buy', codec = 'ushort', reply = 'ushort' },\n"
                             "]";

int main(void) {
    cityrp_schema schema;
    cityrp_server server;
    cityrp_client client;
    cityrp_key holder, buy;
    cityrp_entity player, door;
    cityrp_event event;
    cityrp_buffer message;
    int64_t change = -1;

    TRY(cityrp_schema_parse(SCHEMA, &schema));
    TRY(cityrp_server_new(schema, NULL, &server));
    TRY(cityrp_client_new(&schema, NULL, &client));
    TRY(cityrp_schema_free(schema));
    TRY(cityrp_find_key(server.world, "door.holder", &holder));
    TRY(cityrp_find_key(server.world, "door.buy", &buy));
    TRY(cityrp_server_join(server, &player));
    TRY(cityrp_server_spawn(server, NULL, &door));

    for (int tick = 0; tick < 4; tick++) {
        /* Any reliable, ordered channel can carry these bytes. */
        TRY(cityrp_client_flush(client, tick / 60.0));
        while (cityrp_client_poll_message(client, &message) == CITYRP_OK)
            TRY(cityrp_server_receive(server, player, message.bytes, message.len));

        while (cityrp_server_poll_event(server, &event) == CITYRP_OK) {
            if (event.kind != CITYRP_EVENT_REQUEST || event.key != buy) continue;
            if (event.entity == door && event.value.integer >= 150) {
                TRY(cityrp_server_set(server, door, holder, cityrp_reference(event.sender), NULL));
                TRY(cityrp_server_reply(server, event.call, cityrp_int(event.value.integer - 150)));
            } else {
                TRY(cityrp_server_refuse(server, event.call, "not for sale"));
            }
        }
        TRY(cityrp_server_flush(server, tick / 60.0, NULL));
        while (cityrp_server_poll_message(server, player, &message) == CITYRP_OK)
            TRY(cityrp_client_receive(client, message.bytes, message.len));

        while (cityrp_client_poll_event(client, &event) == CITYRP_OK) {
            if (event.kind == CITYRP_EVENT_SPAWNED)
                TRY(cityrp_client_call(client, event.entity, buy, cityrp_int(200), NULL));
            if (event.kind == CITYRP_EVENT_ANSWERED && event.status == CITYRP_OK) change = event.value.integer;
        }
    }
    printf("bought a door, and got %d back\n", (int)change);
    TRY(cityrp_client_free(client));
    TRY(cityrp_server_free(server));
    return change != 50;
}
