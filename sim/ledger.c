#include "sim/ledger.h"

#include "base/array.h"

struct ledger_entry *ledger_find(struct engine *engine, uint32_t account, uint32_t port)
{
    uint32_t index = map_get(&engine->ledger_map, map_pair(account, port));
    if (index == NO_INDEX) {
        index = (uint32_t)engine->ledger_count;
        if (!ARRAY_RESERVE(engine->ledger, engine->ledger_capacity, engine->ledger_count + 1) ||
            !map_put(&engine->ledger_map, map_pair(account, port), index)) {
            out_of_memory(engine);
            return NULL;
        }
        engine->ledger[engine->ledger_count++] = (struct ledger_entry){
            .account = account, .port = port, .older = engine->accounts[account].newest_entry};
        engine->accounts[account].newest_entry = index;
    }
    engine->notes[port].ledger_entry = index + 1;
    return &engine->ledger[index];
}
