/* Stands in for the game's program: runs a script on the shared LuaJIT, and opens and closes a module as the game does. */

#include <dlfcn.h>
#include <stdio.h>

typedef struct lua_State lua_State;
typedef int (*lua_CFunction)(lua_State *);

lua_State *luaL_newstate(void);
void luaL_openlibs(lua_State *);
int luaL_loadfile(lua_State *, const char *);
int luaL_error(lua_State *, const char *, ...);
int lua_pcall(lua_State *, int, int, int);
void lua_pushcclosure(lua_State *, lua_CFunction, int);
void lua_pushstring(lua_State *, const char *);
const char *lua_tolstring(lua_State *, int, size_t *);

static void *module;

static int open_module(lua_State *state) {
    module = dlopen(lua_tolstring(state, 1, NULL), RTLD_NOW);
    if (!module) return luaL_error(state, "%s", dlerror());
    return ((lua_CFunction)dlsym(module, "gmod13_open"))(state);
}

static int close_module(lua_State *state) {
    ((lua_CFunction)dlsym(module, "gmod13_close"))(state);
    dlclose(module);
    return 0;
}

int main(int count, char **arguments) {
    if (count < 2) return 2;
    lua_State *state = luaL_newstate();
    luaL_openlibs(state);
    if (!luaL_loadfile(state, arguments[1])) {
        lua_pushcclosure(state, open_module, 0);
        lua_pushcclosure(state, close_module, 0);
        lua_pushstring(state, arguments[2]);
        if (!lua_pcall(state, 3, 0, 0)) return 0;
    }
    fprintf(stderr, "%s\n", lua_tolstring(state, -1, NULL));
    return 1;
}
