/* The C interface of Worldgate. docs/c-api.md has the rules of ownership and threads.
 * Generated from src/ffi by `make header`: do not edit. */

#ifndef WORLDGATE_H
#define WORLDGATE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// NOLINTBEGIN(bugprone-macro-parentheses): cbindgen writes -1 without them.

// The entities in a bundle of `float`.
#define WG_LANES_F32 16

// The entities in a bundle of `double`.
#define WG_LANES_F64 8

// A target that is any number which the model gives a meaning to. It is free again in each pass.
#define WG_TARGET_KEY 0

// A target that is the entity with this id. It learns who has won it, and the winner gets its
// shared fields.
#define WG_TARGET_ENTITY 1

// Beyond a wall the layer has the value of the nearest site, so that nothing diffuses through it.
#define WG_LAYER_NEAREST_BEYOND 1

// Entities can draw one of the sites where the layer is 0: see `wg_cell_empty_sites`.
#define WG_LAYER_LISTS_EMPTY_SITES 2

// The value of the point's site.
#define WG_READ_SITE 0

// The value at the point, linear along each axis between the centres of the nearest sites.
#define WG_READ_INTERPOLATED 1

// The values of the other sites at most `reach` away along every axis, with x running fastest.
#define WG_READ_SQUARE 2

// The values of the other sites that `reach` steps along the axes can come to, in the same order.
#define WG_READ_CROSS 3

// The sum of what `WG_READ_SQUARE` reads.
#define WG_READ_SQUARE_SUM 4

// The sum of what `WG_READ_CROSS` reads.
#define WG_READ_CROSS_SUM 5

// The site takes the value. Among several, that of the lowest id wins, and of that id's the last.
#define WG_DEPOSIT_SET 0

// The value is added.
#define WG_DEPOSIT_ADD 1

// The site keeps the lesser of the two values.
#define WG_DEPOSIT_MIN 2

// The site keeps the greater.
#define WG_DEPOSIT_MAX 3

// Only the entity that a link comes from has it.
#define WG_LINKS_ONE_WAY 0

// Both entities have it, and each has its own copy of the fields.
#define WG_LINKS_TWO_WAY 1

// Two-way links, which the library keeps between exactly those entities of two kinds that touch. If
// neither kind has a reach, those are the ones within the radius. The fields of a new link are 0.
#define WG_LINKS_OF_CONTACT 2

// A one-way link leads from the partner to the entity in the row, and so is the partner's.
#define WG_LINK_REVERSED 1

// Each partner is not an id, but the number of an entity that the row spawns in this pass. A row's
// daughters are numbered from 0, in order of their kinds and then of the calls.
#define WG_LINK_DAUGHTERS 2

// The entities in a block.
#define WG_LANES 8

// Every change that starts completes before the next tick.
#define WG_DISABLE_ASYNC_CELLS 1

// A new area is initialised when an entity is there, and before the next tick.
#define WG_DISABLE_ASYNC_NEW_AREA_CELLS 2

// No forced merges.
#define WG_DISABLE_CELL_RESIZE_OR_ALLOCATE 4

// An entity goes on in its old cell until its new area is ready, so no tick waits for that.
// Either `ASYNC` flag overrides it.
#define WG_ALLOW_STRAYS 8

// SSE2 or NEON.
#define WG_SIMD_BASELINE 0

// AVX2.
#define WG_SIMD_AVX2 1

// AVX-512, as from Ice Lake and Zen 4 on.
#define WG_SIMD_AVX512 2

// The neighbours are within the space's radius.
#define WG_WITHIN_RADIUS 0

// They are within the entity's own reach.
#define WG_WITHIN_REACH 1

// They are within the sum of both reaches. The entities of a kind without a reach count as points.
#define WG_TOUCHING 2

// They are the nearest. Those come first, and of those that are equally near, the lowest ids.
#define WG_NEAREST 3

// The tick's moves, births and removals so far take effect before the pass.
#define WG_FRESH_NEIGHBOURS 1

// The passes run `turns` times.
#define WG_REPEAT_TIMES 0

// They run until the sum that they add to `total` in one turn is 0. The run fails if `turns` are
// not enough.
#define WG_REPEAT_UNTIL_ZERO 1

// They run `turns` times, and each entity acts in one of those rounds: see `wg_cell_acting`.
#define WG_REPEAT_ROUNDS 2

// The model calls `wg_cell_column` for a column that is null. Then rebuilds need not move the large
// private fields that it does not use.
#define WG_ASKS_FOR_COLUMNS 1

// The model is only a network. The library places each entity by its id, whatever position it is
// spawned with, and the settings have no lengths.
#define WG_NO_POSITIONS 2

// To the entity `id`, wherever it is.
#define WG_TO_ENTITY 0

// To everything at most `radius` from `point`.
#define WG_TO_BALL 1

// To everything from `point` up to but not including `corner`. Both may be infinite.
#define WG_TO_BOX 2

// The part's seed was chosen even if it is 0, so a file with another seed starts a new branch.
#define WG_PART_ZERO_IS_A_SEED 1

// The caller gives `wg_space_note_message` the type of each message that it reads. So a space
// that has declared no type of message can be restored.
#define WG_PART_CHECKS_MESSAGES 2

// The batch callback treats its agents one after another, so workers may divide a block.
#define WG_TYPE_DIVISIBLE 1

// An agent is more than its bytes, so a checkpoint needs `save` and `load`. `destroy` implies it.
#define WG_TYPE_NOT_PLAIN 2

// At the end of a revision, `construct` and `destroy` may run on several workers at once, in any
// order. Each must then write only its own agent, or take a lock.
#define WG_TYPE_PARALLEL_LIFECYCLE 4

// The most turns that one call is given.
#define WG_MAX_OBJECT_TURNS 64

// The bytes that the library keeps in front of each object. The last two are a `uint16_t`, the
// number of the object's event.
#define WG_OBJECT_HEADER_SIZE 16

// As an iteration: no event, until the agent is rescheduled.
#define WG_SLEEP 9223372036854775807

// As an iteration: the agent is freed.
#define WG_FREE 9223372036854775806

// The failure happened in the serial phase.
#define WG_ORIGIN_SERIAL -1

// The failure happened on a background thread.
#define WG_ORIGIN_BACKGROUND -2

// The failure was reported by a thread that does not belong to the World.
#define WG_ORIGIN_OUTSIDE -3

// A payload that is a `std::exception_ptr*`.
#define WG_PAYLOAD_CPP 1

// A payload from `wg_cell_share` or `wg_space_share_layer`.
#define WG_PAYLOAD_SHARE 2

// This kind and those above it are the user's to define.
#define WG_PAYLOAD_USER 256

// Parameters `low` and `high`: an integer from `low` up to but not including `high`.
#define WG_DISTRIBUTION_INTEGER 1

// Parameters `mean` and `deviation`: a normal number.
#define WG_DISTRIBUTION_NORMAL 2

// Parameter `rate`: an exponential number with mean `1 / rate`. A rate of 0 gives infinity.
#define WG_DISTRIBUTION_EXPONENTIAL 3

// Parameter `mean`: a Poisson count.
#define WG_DISTRIBUTION_POISSON 4

// The parameters are weights: an index from 0, with a chance in proportion to its weight.
#define WG_DISTRIBUTION_CHOICE 5

// The entities, in order of id: `id`, `x`, `y`, `z`, `kind` if there are several, and the fields.
#define WG_TABLE_ENTITIES 0

// The links of one type: `source`, `target` and the fields. A two-way link has a row for each of
// its entities.
#define WG_TABLE_LINKS 1

// The grid: `site`, the `x`, `y` and `z` of its centre, and the layers that do not count.
#define WG_TABLE_SITES 2

// Each tick so far: `tick`, and the sum, `.min`, `.max` and `.count` of each named total.
#define WG_TABLE_TOTALS 3

// Also records single steps, spans and waits, for `wg_world_write_timeline`.
#define WG_OBSERVE_TIMELINE 1

// Also records cells and entities, for `wg_world_write_replay`.
#define WG_OBSERVE_REPLAY 2

// Pins library worker `i` to the `i`-th core of the affinity mask. The caller is not pinned.
#define WG_WORLD_PIN 1

// Worker 0 and the serial phase run on a library thread, while the caller sleeps.
#define WG_WORLD_OWN_DRIVER 2

// Something that the user should look at.
#define WG_LOG_WARNING 1

// Something worth knowing about a healthy run.
#define WG_LOG_INFO 2

// The cell spaces of a checkpoint of any version, in memory. It can be used on any threads at once.
typedef struct wg_checkpoint wg_checkpoint;

// An event engine on a World. Its functions are for use between runs and in the serial phase. An
// agent's callback uses the `wg_batch_...` functions.
typedef struct wg_events wg_events;

// An engine whose agents the host knows by address, as in POLARIS. `wg_world_run_events` runs it.
// Its functions are for any thread, and take the address of any part of an object. What an event
// asks for takes effect when the revision ends, in the order of the agents that asked.
typedef struct wg_objects wg_objects;

// Entities in cells that split, merge and appear as load moves.
typedef struct wg_space wg_space;

// A copy of some results, in named columns. It never changes, needs neither its space nor its
// World, and can be used on any threads at once.
typedef struct wg_table wg_table;

// A pool of workers in lock-step, with a clock.
typedef struct wg_world wg_world;

// What a function or a callback returns: `WG_OK`, or the sort of error.
typedef int32_t wg_status;

// The area that a cell worker is given.
typedef struct wg_cell_info {
    // The lowest corner, which is inside.
    double min[3];
    // The highest corner, which is outside.
    double max[3];
    // How often a largest cell was halved to make this one.
    uint64_t depth;
    // The tick at which the change began that made this cell.
    uint64_t requested_tick;
    // The cell's space, for `wg_space_get_tick` and `wg_space_margin`.
    struct wg_space *space;
} wg_cell_info;

// A live cell.
typedef struct wg_live_cell {
    // Its area.
    struct wg_cell_info info;
    // The entities that it owns.
    size_t entities;
    // Its load after the last tick.
    double load;
} wg_live_cell;

// Who gets a message. A region is judged by the positions at the start of the next tick.
typedef struct wg_address {
    // One of `WG_TO_...`, which says which of the rest count.
    uint32_t kind;
    // The receiver.
    uint64_t id;
    // The centre of a ball, or the lowest corner of a box.
    double point[3];
    // The highest corner of a box.
    double corner[3];
    // The radius of a ball.
    double radius;
} wg_address;

// All values that one tick added to one total. If any was NaN, so are the sum and both extremes.
typedef struct wg_total {
    // The exact sum, rounded once.
    double sum;
    // Infinity if there were no values.
    double min;
    // Minus infinity if there were no values.
    double max;
    // How many values there were.
    uint64_t count;
} wg_total;

// What a space has done so far, and what it holds now.
typedef struct wg_cell_stats {
    // Ticks completed.
    uint64_t ticks;
    // Entities now.
    uint64_t entities;
    // Entities that were outside every cell in the last tick.
    uint64_t strays;
    // Times that an entity changed its owner.
    uint64_t handovers;
    // The most live cells at any tick.
    uint64_t peak_cells;
    // Splits completed.
    uint64_t splits;
    // Merges completed, forced ones included.
    uint64_t merges;
    // Merges that were made to free workers.
    uint64_t forced_merges;
    // New areas completed, those of the first entities included.
    uint64_t new_areas;
    // Largest cells released because they were empty.
    uint64_t releases;
    // Changes that began and were dropped, because their reason had gone.
    uint64_t discarded;
    // Changes that waited for a worker in the last tick.
    uint64_t waiting_changes;
    // Ticks in which some change waited for a worker.
    uint64_t starved_ticks;
    // Calls of `initialise_cell` that succeeded.
    uint64_t initialised;
    // Calls of `deinitialise_cell`.
    uint64_t deinitialised;
    // Cell workers: the sum of the next five.
    uint64_t workers;
    // Workers that are ready and have no cell.
    uint64_t standby;
    // Workers inside `create_state`.
    uint64_t spawning;
    // Workers that have an area, and wait for `initialise_cell` to end or for entities.
    uint64_t initialising;
    // Workers whose cell is live, which is the number of cells.
    uint64_t live;
    // Workers that wait for `deinitialise_cell` to end.
    uint64_t deinitialising;
    // Times that the neighbour index of a kind was rebuilt.
    uint64_t rebuilds;
    // Messages that reached an entity. One to a region counts once for each entity in it.
    uint64_t messages_delivered;
    // Messages to an id that no entity had when they were due.
    uint64_t messages_undelivered;
    // The time of the last tick. It includes any wait for cells, but not pacing or start-up.
    double last_tick_seconds;
    // The time of the longest tick.
    double longest_tick_seconds;
    // The time of all ticks.
    double total_tick_seconds;
    // The processes in the run.
    uint64_t ranks;
    // Cells that moved to another rank.
    uint64_t moves;
    // Bytes that this rank has sent.
    uint64_t bytes_sent;
    // The transport's messages that this rank has sent.
    uint64_t pieces_sent;
    // Ticks that had to wait for cells to be initialised. The first tick's wait is not counted.
    uint64_t paused_ticks;
    // Areas that were asked for before anyone was there.
    uint64_t look_aheads;
    // Areas without a live cell that were kept ready, or were being made so, in the last tick.
    uint64_t spare_areas;
} wg_cell_stats;

// A message as its receiver sees it.
typedef struct wg_message {
    // The receiver's row in its cell.
    uint32_t row;
    // Not 0 if the host sent it, and then there is no source.
    uint32_t from_host;
    // The sender's id.
    uint64_t source;
    // The content, aligned to 8 bytes.
    const void *data;
    // Its size in bytes.
    size_t size;
} wg_message;

// The entities of one kind in one cell, in one pass. It and all that it points to are valid only during `cell_tick`, and the
// `wg_cell_...` functions work only on that thread. Entity `i` is row `i` of every column.
// Columns are aligned to 64 bytes.
typedef struct wg_cell {
    // The cell's area. Strays are outside it, and with a skin so may others be by half of that.
    struct wg_cell_info info;
    // The number of this tick, from 0.
    uint64_t tick;
    // How many iterations the World's clock has moved since the tick before.
    uint64_t iterations;
    // The space's radius. In the view of a query, it is the greatest distance of a neighbour.
    double radius;
    // 2 or 3.
    uint32_t dimensions;
    // The space's `WG_SIMD_...` level, for choosing a kernel.
    uint32_t simd;
    // The number of entities.
    size_t count;
    // Their ids.
    const uint64_t *ids;
    // One column for each axis.
    double *position[3];
    // The number of fields.
    size_t field_count;
    // One column for each field. A field that the kind does not have is null.
    void *const *fields;
    // With a radius: each entity's own slot among the ghosts of its kind.
    const uint32_t *slots;
    // The number of slots. A ghost is an entity as it was before this pass, or a copy of that
    // shifted by a period, so the offset to a neighbour is always a plain difference.
    size_t ghost_count;
    // The ghosts' ids, by slot.
    const uint64_t *ghost_ids;
    // The ghosts' positions, by axis and slot.
    const double *ghost_position[3];
    // The ghosts' fields, by field and slot. A field that is not shared is null.
    const void *const *ghost_fields;
    // The number of messages.
    size_t message_count;
    // The messages to these entities: by row, then the host's, then by source and sequence. They
    // come in the first pass of a tick that runs for the kind.
    const struct wg_message *messages;
    // The number of the entities' kind.
    uint32_t kind;
    // The number of the pass.
    uint32_t pass;
    // How many turns the pass's innermost group has had before this one.
    uint64_t turn;
} wg_cell;

// A stream of random numbers, which the caller owns and may copy.
typedef struct wg_random {
    // Private.
    uint64_t state[2];
} wg_random;

// A distribution of random numbers. Its draws have the same bits on any machine.
typedef struct wg_distribution {
    // One of `WG_DISTRIBUTION_...`.
    uint32_t kind;
    // If it is not 0, each row of the columns has its own parameters, after those of the row before.
    uint32_t per_row;
    // How many parameters one draw has.
    size_t parameter_count;
    // The parameters, in the order that the kind names them.
    const double *parameters;
} wg_distribution;

// An object that travels with a failure, such as an exception. The library never looks inside.
typedef struct wg_payload {
    // Tells one language's objects from another's. It is 0 where there is no payload.
    uint32_t kind;
    // The object.
    void *object;
    // If not null, it is called once, on any thread, when the library is done with the object.
    void (*destroy)(void *object);
} wg_payload;

// One entry of a bundle: for each lane, the offset from its entity to one ghost.
typedef struct wg_pairs_f32 {
    // The offsets by axis. They are finite, and in 2D the last is 0.
    float offset[3][WG_LANES_F32];
    // It is infinite in a lane whose list has ended.
    float squared_distance[WG_LANES_F32];
} wg_pairs_f32;

// Up to `WG_LANES_F32` adjacent entities of a cell, and the offsets from each to its own candidates.
//
// A kernel gives each entity a lane, and takes the entries in order. A lane then meets the entity's
// neighbours in the order of its list. Spare lanes have no neighbours. What it points to is valid
// until the next bundle is read from the same view of the cell.
typedef struct wg_bundle_f32 {
    // The pairs of each entry, aligned to 64 bytes.
    const struct wg_pairs_f32 *pairs;
    // The ghosts, by entry and then by lane. Each can be read, also after the end of a lane's list.
    const uint32_t *slots;
    // The number of entries.
    size_t entries;
    // How many lanes hold entities.
    size_t count;
    // A pair are neighbours if their squared distance is at most this.
    float limit;
} wg_bundle_f32;

// As `wg_pairs_f32`, in `double`.
typedef struct wg_pairs_f64 {
    // The offsets by axis.
    double offset[3][WG_LANES_F64];
    // The sum of their squares.
    double squared_distance[WG_LANES_F64];
} wg_pairs_f64;

// As `wg_bundle_f32`, in `double` and with `WG_LANES_F64` lanes.
typedef struct wg_bundle_f64 {
    // The pairs of each entry.
    const struct wg_pairs_f64 *pairs;
    // The ghosts, by entry and then by lane.
    const uint32_t *slots;
    // The number of entries.
    size_t entries;
    // How many lanes hold entities.
    size_t count;
    // A pair are neighbours if their squared distance is at most this.
    double limit;
} wg_bundle_f64;

// One of several targets that are claimed together.
typedef struct wg_target {
    // The key, or the entity's id.
    uint64_t key;
    // A `WG_TARGET_...`.
    uint32_t target_type;
    // The most winners that it may have if this claim is one of them. With 0 the claim loses.
    uint32_t capacity;
} wg_target;

// What has become of one target of a claim.
typedef struct wg_claim_outcome {
    // The key, or the claimed entity's id.
    uint64_t key;
    // The claimant's row in its cell.
    uint32_t row;
    // A `WG_TARGET_...`.
    uint16_t target_type;
    // 1 if the claim was granted, and 0 if not.
    uint16_t won;
} wg_claim_outcome;

// An entity that has won one of the cell's entities.
typedef struct wg_claimant {
    // The winner's id.
    uint64_t id;
    // The row of the entity that it has won.
    uint32_t row;
    // The capacity that its claim gave.
    uint32_t capacity;
} wg_claimant;

// What a cell's entities learn about claims in one pass.
typedef struct wg_claim_outcomes {
    // The number of outcomes.
    size_t outcome_count;
    // One for each target of each claim that they made in their last pass: by row, and then in the
    // order of the claims.
    const struct wg_claim_outcome *outcomes;
    // The number of claimants.
    size_t claimant_count;
    // Those who have won them since their last pass: by row, and then by id.
    const struct wg_claimant *claimants;
} wg_claim_outcomes;

// A layer's values in a box of sites. Site `low + (x, y, z)` is element
// `x + y * strides[1] + z * strides[2]`.
typedef struct wg_layer_view {
    // The value of the lowest site.
    void *values;
    // That site's number along each axis.
    int64_t low[3];
    // The number of sites along each axis. In 2D the last is 1.
    size_t size[3];
    // How many elements apart two sites are that follow each other along each axis.
    size_t strides[3];
} wg_layer_view;

// Some of a cell's entities, each with a point that names a site.
typedef struct wg_places {
    // How many there are.
    size_t count;
    // Their rows. Null stands for the first `count`.
    const uint32_t *rows;
    // 2 or 3 coordinates for each. Null stands for where each entity is now.
    const double *points;
} wg_places;

// Slots of ghosts. They ascend, but for the nearest, which come nearest first.
// They are valid until the next call of the same function on the same
// view of the cell.
typedef struct wg_slots {
    // The slots.
    const uint32_t *slots;
    // How many there are.
    size_t count;
} wg_slots;

// Some sites that a grid pass updates. Site `low + (x, y, z)` is element
// `x + y * strides[1] + z * strides[2]` of every layer. It is valid only during the callback, on
// its thread. How the grid is cut into tiles differs from run to run, so a site's new value must
// not depend on that.
typedef struct wg_tile {
    // The number of this tick, from 0.
    uint64_t tick;
    // How many turns the pass's innermost group has had before this one.
    uint64_t turn;
    // The number of the pass.
    uint32_t pass;
    // The space's `WG_SIMD_...` level, for choosing a kernel.
    uint32_t simd;
    // The lowest site's number along each axis.
    int64_t low[3];
    // The number of sites along each axis. In 2D the last is 1.
    size_t size[3];
    // How many elements apart two sites are that follow each other along each axis.
    size_t strides[3];
    // The number of layers.
    size_t layer_count;
    // Each layer as it was before this pass. It can be read beyond the tile, by the grid's reach.
    const void *const *old_values;
    // Each layer that the pass writes, and null for the others. It begins with the old values.
    void *const *new_values;
} wg_tile;

// The links of one type that a cell's entities have, as they were when the pass began. They are
// numbered row after row, and those of one row are in order of their partners' ids.
typedef struct wg_links {
    // The number of links.
    size_t count;
    // The number of each row's first link, and then `count`.
    const uint32_t *starts;
    // Each link's slot in the partners' columns. Slots differ between layouts, so a result must
    // not depend on their numbers.
    const uint32_t *slots;
    // The length of the partners' columns, which are the same for all types.
    size_t partner_count;
    // The partners' ids.
    const uint64_t *partner_ids;
    // The numbers of their kinds.
    const uint8_t *partner_kinds;
    // One column for each axis. In 2D the last is null, and with `WG_NO_POSITIONS` all are.
    const double *partner_position[3];
} wg_links;

// Up to `WG_LANES` entities in a row of a cell, and the ghosts that may be near them.
//
// A kernel gives each entity a lane, and takes the candidates in order. A candidate is a lane's
// neighbour if it is within the radius and is not the lane's own slot. Spare lanes repeat the last.
// Under any other rule than `WG_WITHIN_RADIUS`, a block is one entity with exactly its list.
typedef struct wg_block {
    // Each lane's position as its ghost has it, by axis.
    double position[3][WG_LANES];
    // Each lane's own slot among the ghosts. Among those of another kind it is `UINT32_MAX`.
    uint32_t slots[WG_LANES];
    // The row of the first entity.
    size_t first;
    // How many lanes hold entities.
    size_t count;
    // Includes every lane's neighbours. It is valid until the next block or bundle is read.
    struct wg_slots candidates;
} wg_block;

// Null for success, or else a message that stays valid until this thread's next call.
typedef const char *wg_transport_error;

// A way to reach the other processes of a run, as `worldgate_mpi.h` fills it in. Only `recruit`
// may block. The rest are called by one thread at a time: the one that drives the World, or the
// one that calls a function of the space. Messages from one rank must keep their order.
typedef struct wg_transport {
    // The size of this struct.
    size_t size;
    // Passed to every function.
    void *user;
    // This process's number, from 0.
    uint32_t rank;
    // How many processes there are.
    uint32_t ranks;
    // How many there may come to be. It is `ranks` for a run that does not grow.
    uint32_t max_ranks;
    // Not 0 in a process that `recruit` started.
    uint32_t is_recruit;
    // A longer message is sent in pieces.
    size_t piece_bytes;
    // Begins to send, and sets `*request`. The data stays until `test` says that it is done.
    wg_transport_error (*send)(void *user,
                               uint32_t to,
                               uint32_t tag,
                               const void *data,
                               size_t size,
                               uint64_t *request);
    // Sets `*found`, and if a message from any rank is waiting, also the rest.
    wg_transport_error (*probe)(void *user,
                                uint32_t *found,
                                uint32_t *from,
                                uint32_t *tag,
                                size_t *size);
    // Begins to receive the message that `probe` has just found, and sets `*request`.
    wg_transport_error (*receive)(void *user,
                                  uint32_t from,
                                  uint32_t tag,
                                  void *data,
                                  size_t size,
                                  uint64_t *request);
    // Sets `*done`. A request that is done is not used again.
    wg_transport_error (*test)(void *user, uint64_t *request, uint32_t *done);
    // Starts `count` more processes. Every rank calls it at once, on a background thread.
    wg_transport_error (*recruit)(void *user, uint32_t count);
    // After `recruit` has succeeded, makes the new processes the highest ranks.
    wg_transport_error (*admit)(void *user);
    // If not null, it is called once when the library is done with the transport.
    void (*release)(void *user);
} wg_transport;

// The settings of a cell space. Start from `wg_octree_params_init`, and give at least `radius` or
// `cell_size`.
typedef struct wg_octree_params {
    // The size of this struct.
    size_t size;
    // 2 or 3. Default 3.
    uint32_t dimensions;
    // How often a largest cell can be halved. Default 16.
    uint32_t max_depth;
    // Entities at most this far apart are neighbours. 0 means that the model reads none, or stands
    // for twice the greatest `max_reach` if a kind has one.
    double radius;
    // Neighbour lists reach this much further, and are reused until an entity has moved half of it.
    double skin;
    // The side of the largest cell. 0 derives it from the radius and the period.
    double cell_size;
    // An axis with a period wraps from 0 up to that period. 0 leaves it unbounded.
    double period[3];
    // A cell whose load is above this splits. The default is 4096.5, which the space lowers
    // where threads would otherwise be without a cell. Any other value is obeyed.
    double split_at;
    // Siblings whose combined load is below this merge. Default 1024.
    double merge_at;
    // The pool refills when standby workers fall below this share of all workers. Default 0.2.
    double available_worker_target_ratio;
    // The most workers that one refill spawns. Default 32.
    uint32_t worker_pool_max_refill;
    // The most cell workers that may exist. Default 65536.
    uint32_t max_workers;
    // `WG_ALLOW_STRAYS` and `WG_DISABLE_...` bits. `WORLDGATE_FLAGS` in the environment adds to them.
    uint64_t flags;
    // If not 0, each change completes exactly this many ticks after it began.
    uint64_t handover_after_ticks;
    // Ticks begin at least this far apart in real time.
    double tick_seconds;
    // The seed of every entity's random stream.
    uint64_t seed;
    // How many background callbacks may run at once. Default 1.
    uint32_t init_threads;
    // One of `WG_SIMD_...`. The default is the widest that the processor has.
    uint32_t simd;
    // If not 0, the library's invariants are verified on this model at every tick. It is slow.
    uint64_t checking;
    // On several ranks: how far beyond its cell the point of `wg_cell_around` may be.
    double query_reach;
    // Null for a single process. Otherwise `wg_space_create` copies it, and takes it over even if
    // it fails. All ranks must then make the same calls of `wg_space_create`, `_run`, `_gather`,
    // `_state_hash`, `_shut_down` and `_destroy`.
    const struct wg_transport *transport;
} wg_octree_params;

// Which ghosts count as an entity's neighbours. Zero it, and set what it needs.
typedef struct wg_query {
    // The kind of the neighbours.
    uint32_t kind;
    // `WG_WITHIN_RADIUS`, `WG_WITHIN_REACH`, `WG_TOUCHING` or `WG_NEAREST`.
    uint32_t rule;
    // For `WG_NEAREST`: the most neighbours that are listed.
    size_t count;
    // For `WG_NEAREST`: their greatest distance. It is above 0, and at most the space's radius.
    double within;
} wg_query;

// What a field's value is made of. A struct is a number of `WG_U8`.
typedef uint32_t wg_scalar;

// Plain data that entities have. A field is known by its place in the list.
typedef struct wg_field {
    // Unique in its kind. It is copied. It may end in braces that declare the type, such as
    // `"pair {int a, b;}"` or `"tag {u8[4]}"`. For a checkpoint, several `WG_U8` need them.
    const char *name;
    // One of `WG_U8` to `WG_OBJECT`.
    wg_scalar scalar;
    // Scalars in one value.
    uint32_t count;
    // If not 0, neighbours may read it. Only such fields are copied to ghosts.
    uint32_t shared;
} wg_field;

// A callback that is told of a cell. `info` is valid during the call.
typedef wg_status (*wg_cell_info_fn)(void *user, void *state, const struct wg_cell_info *info);

// Steps the entities of one kind in one cell, on a thread of the World.
typedef wg_status (*wg_cell_tick_fn)(void *user, void *state, const struct wg_cell *cell);

// What a model supplies. Zero it, and set `size` and the callbacks that it has. Calls on one
// `state` never overlap.
typedef struct wg_cell_callbacks {
    // The size of this struct.
    size_t size;
    // Passed to every callback, until the space has shut down.
    void *user;
    // Spawns a cell worker, on a background thread. No cell is known yet.
    wg_status (*create_state)(void *user, void **state);
    // Follows every `create_state` that succeeded, on a background thread.
    void (*destroy_state)(void *user, void *state);
    // Takes on an area, on a background thread, while the simulation goes on. It may be one that
    // entities are only expected in. A failure then ends the run only if they come. Without this
    // and `activate_cell`, no tick waits for a new area.
    wg_cell_info_fn initialise_cell;
    // Runs when the first entities are handed over, on the driving thread, while no step runs.
    wg_cell_info_fn activate_cell;
    // Steps the cell's entities, on a thread of the World. It must be set, unless every pass has
    // a callback of its own.
    wg_cell_tick_fn cell_tick;
    // Runs after a tick's last pass. `*load` comes preset to the number of entities that are left.
    wg_status (*estimate_load)(void *user,
                               void *state,
                               const struct wg_cell_info *info,
                               double *load);
    // Follows every `initialise_cell` that succeeded, on a background thread.
    wg_cell_info_fn deinitialise_cell;
    // Runs on the driving thread after each tick, and may use the whole space.
    wg_status (*after_tick)(void *user, struct wg_space *space);
} wg_cell_callbacks;

// Entities that have the same fields and the same passes. A kind is known by its place in the
// list.
typedef struct wg_kind {
    // Unique in its space.
    const char *name;
    // The numbers of the fields that it has. Other kinds may have some of them too.
    const uint32_t *fields;
    // How many there are.
    size_t field_count;
    // If it is not 0, each entity has a reach of its own, from 0 to this.
    double max_reach;
    // The number of the field that holds that reach. It is shared, and is one `WG_F64`.
    uint32_t reach_field;
} wg_kind;

// Updates some sites of the grid, on a thread of the World.
typedef wg_status (*wg_tile_tick_fn)(void *user, const struct wg_tile *tile);

// One call for each cell and each of some kinds. A pass is known by its place in the list.
typedef struct wg_pass {
    // What errors call it.
    const char *name;
    // What it calls. Null stands for the `cell_tick` of the callbacks.
    wg_cell_tick_fn cell_tick;
    // It runs for kind `k` if bit `k` is set. 0 stands for every kind.
    uint64_t kinds;
    // 0 or `WG_FRESH_NEIGHBOURS`.
    uint64_t flags;
    // If it is set, this is a grid pass, which calls it for each tile and steps no entity.
    wg_tile_tick_fn tile_tick;
    // A grid pass writes layer `l` if bit `l` is set.
    uint64_t layers;
} wg_pass;

// Passes that repeat together. A group may lie inside another. Of two with the same passes, the
// earlier in the list is the outer one.
typedef struct wg_group {
    // The number of its first pass.
    uint32_t first_pass;
    // How many passes it has.
    uint32_t pass_count;
    // One of `WG_REPEAT_...`.
    uint32_t repeat;
    // The number of a total, for `WG_REPEAT_UNTIL_ZERO`.
    uint32_t total;
    // From 1 to 10^9.
    uint64_t turns;
} wg_group;

// Sets `*size` to the bytes that an agent or an object takes when it is saved, and writes them if
// they fit in `capacity`. If they do not, it is called again with enough room.
typedef wg_status (*wg_save_fn)(void *user,
                                const void *data,
                                void *bytes,
                                size_t capacity,
                                size_t *size);

// The code for a field of `WG_OBJECT`. A value of such a field is a `void*` to an object of the
// host's, or null for none. A call that spawns or sets takes the objects over if it succeeds, and
// otherwise leaves them the caller's. The callbacks must not use the space.
typedef struct wg_object_field {
    // The number of the field.
    uint32_t field;
    // Passed to every callback, until the space is destroyed.
    void *user;
    // Ends an object, exactly once. It must be set. No pass and no other such call of the space runs
    // beside it, unless it ends the copies of a `wg_cell_spawn_copies` that has failed.
    void (*destroy)(void *user, void *object);
    // Only ranks, checkpoints and `wg_space_state_hash` need it. It is given the object as `data`.
    wg_save_fn save;
    // Given exactly if `save` is. It sets `*object` to a new object. `bytes` may have any alignment.
    wg_status (*load)(void *user, const void *bytes, size_t size, void **object);
    // Sets `*copy` to a new object, for `wg_cell_spawn_copies` and on its thread. Null stands for
    // `save` and then `load`.
    wg_status (*copy)(void *user, const void *object, void **copy);
} wg_object_field;

// One number for each site. All are 0 at first. A layer is known by its place in the list.
typedef struct wg_layer {
    // Unique in its grid.
    const char *name;
    // One of `WG_U8` to `WG_F64`.
    wg_scalar scalar;
    // `WG_LAYER_...` bits.
    uint32_t flags;
    // What it holds beyond the walls, unless it has `WG_LAYER_NEAREST_BEYOND`.
    double beyond;
    // If not 0, the library keeps in it the number of entities at each site. Kind `k` counts if bit
    // `k` is set.
    uint64_t counted_kinds;
} wg_layer;

// A lattice of square or cubic sites over the space. It wraps along the axes that the space wraps
// along, and has walls along the others.
typedef struct wg_grid {
    // The number of sites along each axis.
    size_t sites[3];
    // The side of a site.
    double spacing;
    // The lowest corner of the first site.
    double origin[3];
    // How many sites away from its own an entity or a site may read. 0 stands for 1.
    size_t reach;
    // What each site holds.
    const struct wg_layer *layers;
    // How many there are.
    size_t layer_count;
} wg_grid;

// Links that have the same fields. A type is known by its place in the list.
typedef struct wg_link_type {
    // Unique in its space.
    const char *name;
    // Plain fields that are not shared. They are numbered from 0 in each type.
    const struct wg_field *fields;
    // How many there are.
    size_t field_count;
    // One of `WG_LINKS_...`.
    uint32_t linking;
    // The two kinds, for `WG_LINKS_OF_CONTACT`. They may be the same.
    uint32_t kinds[2];
} wg_link_type;

// What all records of one table have in common. A type is known by its place in the list.
typedef struct wg_record_type {
    // It is unique, and ends in braces that declare the type, such as `"bite {uint64_t by;}"`.
    const char *name;
    // The size of one record.
    size_t size;
} wg_record_type;

// What a model declares about its entities and its ticks. Zero it, and set `size` and the lists
// that it has. Everything is copied.
typedef struct wg_schema {
    // The size of this struct.
    size_t size;
    // The fields of all kinds.
    const struct wg_field *fields;
    // How many there are.
    size_t field_count;
    // Without any, there is one kind that has every field.
    const struct wg_kind *kinds;
    // How many there are.
    size_t kind_count;
    // What a tick does, in order. Without any, it has one pass for every kind.
    const struct wg_pass *passes;
    // How many there are.
    size_t pass_count;
    // The passes that repeat.
    const struct wg_group *groups;
    // How many there are.
    size_t group_count;
    // One for each field of `WG_OBJECT`.
    const struct wg_object_field *objects;
    // How many there are.
    size_t object_count;
    // Any of `WG_ASKS_FOR_COLUMNS` and `WG_NO_POSITIONS`.
    uint64_t flags;
    // A lattice of sites over the space, or null.
    const struct wg_grid *grid;
    // The types of link between entities.
    const struct wg_link_type *link_types;
    // How many there are.
    size_t link_type_count;
    // Total `n` has the `n`th name, and those beyond the list have none. The names are unique and
    // not empty. A total that has a name keeps its history.
    const char *const *total_names;
    // How many there are.
    size_t total_name_count;
    // The types of record that passes can emit.
    const struct wg_record_type *record_types;
    // How many there are.
    size_t record_type_count;
} wg_schema;

// Why a run returned.
typedef int32_t wg_outcome;

// One of the things in a checkpoint. Set `space` or `events`, and leave the other null.
typedef struct wg_part {
    // A cell space.
    struct wg_space *space;
    // An event engine.
    struct wg_events *events;
    // `WG_PART_...` bits, which only a restore looks at.
    uint32_t flags;
} wg_part;

// A moment of simulated time. Revisions are ordered by iteration, and then by sub-iteration.
typedef struct wg_revision {
    // The time step.
    int64_t iteration;
    // The stage within the time step.
    int64_t sub_iteration;
} wg_revision;

// An agent to be made.
typedef struct wg_birth {
    // The number of its type.
    uint32_t agent_type;
    // The number of its callback.
    uint32_t callback;
    // Its first event, or the iteration `WG_SLEEP`.
    struct wg_revision first;
    // Its first bytes, or what the type's constructor takes. A copy is aligned to 16 bytes.
    const void *argument;
    // Bytes of the argument. It may be 0.
    size_t argument_size;
} wg_birth;

// The handle of an agent. It is never 0, and never given out twice.
typedef uint64_t wg_agent;

// What the engine knows of an agent.
typedef struct wg_agent_info {
    // The number of its type.
    uint32_t agent_type;
    // The number of its callback.
    uint32_t callback;
    // Its pending event, or the iteration `WG_SLEEP`.
    struct wg_revision next;
    // Its data, which stays there until the agent is freed.
    void *data;
} wg_agent_info;

// One agent's turn. A callback changes only `next`.
typedef struct wg_event {
    // The agent.
    wg_agent agent;
    // Its place in the block: its data is `index * stride` bytes into the batch's `data`.
    uint32_t index;
    // The number of its callback.
    uint32_t callback;
    // The answer: a later revision, or the iteration `WG_SLEEP` (preset) or `WG_FREE`.
    struct wg_revision next;
} wg_event;

// Due agents of one block. It is valid during the callback, on the callback's thread.
typedef struct wg_batch {
    // The running revision.
    struct wg_revision now;
    // The agents' turns, in the order of their handles.
    struct wg_event *events;
    // How many there are.
    size_t count;
    // The data of the block's first slot, on a cache line.
    void *data;
    // Bytes from one slot's data to the next.
    size_t stride;
    // The worker that runs the callback.
    uint32_t worker;
    // Private.
    void *engine;
} wg_batch;

// Runs one agent's event, on any worker, and answers in `event->next`.
typedef wg_status (*wg_event_fn)(void *user,
                                 struct wg_batch *batch,
                                 struct wg_event *event,
                                 void *data);

// Runs the events of all the due agents of one block, on any worker.
typedef wg_status (*wg_batch_fn)(void *user, struct wg_batch *batch);

// Takes one message, which is aligned to 16 bytes. `event->next` holds the agent's pending event,
// and may be changed. `wg_batch_answer` also counts an answer that equals it.
typedef wg_status (*wg_receive_fn)(void *user,
                                   struct wg_batch *batch,
                                   struct wg_event *event,
                                   void *data,
                                   wg_agent from,
                                   const void *message);

// Makes an agent in `data` from `wg_birth.argument`. If a failed run leaves a requested agent
// unmade, `data` is null, so that whatever the argument owns can be released.
typedef wg_status (*wg_construct_fn)(void *user, void *data, wg_agent agent, const void *argument);

// Ends an agent that was made.
typedef void (*wg_destroy_fn)(void *user, void *data);

// Makes an agent in `data` from what was saved of it. `bytes` may have any alignment.
typedef wg_status (*wg_load_fn)(void *user,
                                void *data,
                                wg_agent agent,
                                const void *bytes,
                                size_t size);

// A type of agent. Zero it, and set `size`, `name`, `data_size`, and `callbacks` or `batch`.
typedef struct wg_agent_type {
    // The size of this struct.
    size_t size;
    // Names the type in errors. It is copied. For a checkpoint, that of a plain type must end in
    // braces that declare its members, as the name that `WG_STRUCT` makes does.
    const char *name;
    // Bytes of one agent's data, up to 2^30.
    size_t data_size;
    // A power of two. 0 is the largest up to 64 that divides `data_size`.
    size_t data_align;
    // Passed to every callback, until the engine is destroyed.
    void *user;
    // The callbacks that an agent can have, by number. The array is copied.
    const wg_event_fn *callbacks;
    // How many callbacks there are, up to 256. 0 is 1.
    uint32_t callback_count;
    // `WG_TYPE_...` bits.
    uint32_t flags;
    // In place of `callbacks`. It finds each agent's number in `wg_event.callback`.
    wg_batch_fn batch;
    // Null if the type takes no messages.
    wg_receive_fn receive;
    // Bytes of a message, up to 1024.
    size_t message_size;
    // Null copies the argument to the data, and zeroes the rest.
    wg_construct_fn construct;
    // May be null.
    wg_destroy_fn destroy;
    // For checkpoints. Null stores the data as it is.
    wg_save_fn save;
    // Given exactly if `save` is. It takes the place of `construct`.
    wg_load_fn load;
    // For checkpoints: the type of a message, such as `"double"` or the name that `WG_STRUCT`
    // makes. It is copied.
    const char *message_type;
} wg_agent_type;

// What an engine holds and has done.
typedef struct wg_events_counts {
    // The size of this struct.
    size_t size;
    // Agents that are alive.
    uint64_t agents;
    // Revisions that have run.
    uint64_t revisions;
    // Events that have run.
    uint64_t events;
    // Messages that were delivered.
    uint64_t messages;
    // Memory for blocks, calendars and logs. It varies with the threads.
    uint64_t bytes;
} wg_events_counts;

// Runs in the serial phase, when the clock has moved to a revision that is about to run. It may
// call the engine, and schedule and post for that very revision.
typedef wg_status (*wg_revision_fn)(void *user, struct wg_revision revision);

// An event of the host's, cast to this type. The library only hands it back.
typedef void (*wg_object_event_fn)(void);

// A revision as one number: the iteration times 2^32, plus the sub-iteration. Both are from 0 to
// `INT32_MAX`, and the iteration `INT32_MAX` means that no event is pending. -1 frees the object.
typedef int64_t wg_object_time;

// Objects that are due.
typedef struct wg_object_turns {
    // How many there are.
    size_t count;
    // The objects, in the order of their turns.
    void *const *objects;
    // As many addresses again, of objects that are worth prefetching. They must not be read.
    void *const *upcoming;
    // The events, by their numbers.
    const wg_object_event_fn *events;
    // The callback sets each object's next time here.
    wg_object_time *answers;
    // The callback sets this to each object before it looks at its event.
    void *current;
} wg_object_turns;

// Calls the event of each object in order, on any worker. It must fail at an event that is null.
typedef wg_status (*wg_object_run_fn)(void *user, struct wg_object_turns *turns);

// Ends an object. It may call the engine.
typedef wg_status (*wg_object_destroy_fn)(void *user, void *object);

// Says that an object with an id is gone, while no worker runs. It must not call the engine.
typedef void (*wg_object_forget_fn)(void *user, void *object, int32_t id);

// A type of object.
typedef struct wg_object_type {
    // The size of this struct.
    size_t size;
    // Names the type in errors. It is copied.
    const char *name;
    // Bytes of one object, from 1 to 2^30.
    size_t data_size;
    // A power of two.
    size_t data_align;
    // Passed to both callbacks, until the engine is destroyed.
    void *user;
    // May be null.
    wg_object_destroy_fn destroy;
    // May be null.
    wg_object_forget_fn forget;
} wg_object_type;

// One failure of a World.
typedef struct wg_failure {
    // The sort of error.
    wg_status status;
    // The worker's number, or one of `WG_ORIGIN_...`.
    int32_t origin;
    // The clock at that moment.
    struct wg_revision revision;
    // Borrowed from the World, until that is destroyed. If the World has outlived the failure, it
    // is valid only until the World next runs, saves or restores anything.
    struct wg_payload payload;
    // Names the origin, the revision and the cause. Valid until this thread's next call of
    // `wg_world_failure`.
    const char *message;
} wg_failure;

// Makes a World with this many threads, makes its spaces on the calling thread, and runs them.
typedef wg_status (*wg_layout_run_fn)(void *user, uint32_t threads);

// What a checkpoint has beside its spaces.
typedef struct wg_checkpoint_contents {
    // The World's clock, where a run would resume.
    struct wg_revision revision;
    // The number of cell spaces.
    size_t space_count;
    // The bytes that the host has saved. They are valid until the checkpoint is closed.
    const void *user;
    // How many there are.
    size_t user_size;
} wg_checkpoint_contents;

// The tick and the settings of a space in a checkpoint.
typedef struct wg_stored_space {
    // The ticks that were complete.
    uint64_t tick;
    // As in `wg_octree_params`.
    uint64_t seed;
    // The same.
    double radius;
    // The same.
    double skin;
    // The same.
    double period[3];
    // The same.
    uint32_t dimensions;
} wg_stored_space;

// The rows and the columns of a table. All zeros stand for every entity and every field.
typedef struct wg_selection {
    // One of `WG_TABLE_...`.
    uint32_t subject;
    // The name of a link type, or that of a kind. Null stands for all kinds.
    const char *name;
    // The names of the fields, layers or totals to have, in order. Null stands for all.
    const char *const *fields;
    // How many there are.
    size_t field_count;
} wg_selection;

// One column of a table. Its pointers are valid for as long as the table.
typedef struct wg_column {
    // Unique in its table.
    const char *name;
    // What its values are made of.
    wg_scalar scalar;
    // If not 0, each is a `WG_U8` that stands for false or true.
    uint32_t is_bool;
    // If each value is a list, the length of the lists. Otherwise 0.
    size_t list_length;
    // The values, row after row. Those that are absent are 0.
    const void *values;
    // If values may be absent, 1 for each row that has one and 0 for each other. Otherwise null.
    const uint8_t *presence;
    // If not 0, each value is the number of one of this many labels.
    size_t label_count;
} wg_column;

// A lock: 0 is free and anything else is held. It needs no setting up beyond being zeroed, has
// no owner and is not re-entrant. `wg_lock_acquire_inline` and `wg_lock_release_inline` do the
// same as the functions here, without a call.
typedef uint32_t wg_lock;

// Is called every few milliseconds during a long wait. Any status but `WG_OK` ends the wait.
typedef wg_status (*wg_poll_fn)(void *user);

// A gate in the caller's memory. Zeroed, it is closed.
typedef struct wg_gate {
    // Private.
    uint32_t word;
} wg_gate;

// Where the time of a World's runs went, since it began to record.
typedef struct wg_run_stats {
    // Steps completed. Initialising the workers is one.
    uint64_t steps;
    // Loops that were shared out among the workers, those of cells and events included.
    uint64_t loops;
    // The time inside runs: the sum of the next three.
    double run_seconds;
    // The time in steps.
    double step_seconds;
    // The time in loops that were shared out.
    double loop_seconds;
    // The time in which the driving thread went on alone.
    double serial_seconds;
    // `serial_seconds` over `run_seconds`.
    double serial_share;
    // The host's own time, from the end of one run to the start of the next.
    double between_runs_seconds;
    // Times that a callback found a lock held.
    uint64_t lock_waits;
    // The time of those waits, over all threads.
    double lock_wait_seconds;
    // Calls of `initialise_cell`.
    uint64_t initialisations;
    // The time of those calls.
    double initialisation_seconds;
    // The time of the longest one.
    double longest_initialisation_seconds;
    // The part of `serial_seconds` in which a tick waited for new cells.
    double cell_wait_seconds;
    // The part of `serial_seconds` in which this rank waited for another.
    double rank_wait_seconds;
    // The part of `serial_seconds` in which a tick waited for its time to come.
    double pacing_seconds;
    // With `WORLDGATE_BOUND`, the least that `loop_seconds` could be if each worker had a core.
    // Otherwise it is 0.
    double least_loop_seconds;
} wg_run_stats;

// One worker's part in steps and in loops that were shared out.
typedef struct wg_worker_stats {
    // Its time in callbacks, without its waits for locks.
    double busy_seconds;
    // Its waits for locks.
    double lock_wait_seconds;
    // The rest of the time of steps and loops, in which it waited for other workers.
    double waiting_seconds;
    // Where it finished last, how much longer it worked than the average worker. For steps of a
    // few microseconds this is an estimate from a sample.
    double held_up_seconds;
} wg_worker_stats;

// One of the slowest steps.
typedef struct wg_slow_step {
    // The step's iteration.
    int64_t iteration;
    // The step's sub-iteration.
    int64_t sub_iteration;
    // How long it took.
    double seconds;
    // The worker that took longest.
    uint64_t worker;
} wg_slow_step;

// Receives a log line, from any thread. The text is valid during the call.
typedef void (*wg_log_fn)(void *user, int32_t level, const char *line);

// The settings of a World. Start from `wg_world_config_init`, whose defaults follow
// `WORLDGATE_THREADS` and `WORLDGATE_PIN`.
typedef struct wg_world_config {
    // The size of this struct.
    size_t size;
    // Workers, from 1 to 4096, the driving thread included. The default is `cores`, or
    // `OMP_NUM_THREADS` if that is less.
    uint32_t threads;
    // Cores that the World may assume. The default follows the affinity mask and the CPU quota.
    // Workers spin only if each has one, and a loop uses no more workers than this.
    uint32_t cores;
    // `WG_WORLD_...` bits.
    uint64_t flags;
    // Stack of each library thread. The default is `ulimit -s`, and at least 8 MiB.
    size_t stack_bytes;
    // How long a thread of a failed world goes on waiting for a lock or a gate. Default 1.
    double grace_seconds;
    // A callback that runs for this long is named in the log, once. Default 60; 0 is never.
    double stuck_seconds;
    // Null writes to standard error: warnings, or what `WORLDGATE_LOG` asks for.
    wg_log_fn log;
    // Passed to `log`, until the World is destroyed.
    void *log_user;
} wg_world_config;

// Runs once on every worker, each on its own lasting thread, all at the same time.
typedef wg_status (*wg_worker_fn)(void *user, uint32_t worker);

// What the serial phase decides.
typedef struct wg_turn {
    // The revision of the next step. It comes preset to the start of the next iteration.
    struct wg_revision next;
    // Set it to anything but 0 to end the run.
    int32_t finished;
} wg_turn;

// Runs on the driving thread while no worker does anything.
typedef wg_status (*wg_serial_fn)(void *user, struct wg_turn *turn);

// The callbacks of a run. Zero it, and set `size` and `step`.
typedef struct wg_run {
    // The size of this struct.
    size_t size;
    // Passed to every callback.
    void *user;
    // The step.
    wg_worker_fn step;
    // Called after each step. Null moves the clock on by one iteration.
    wg_serial_fn serial;
    // If not 0, the run also ends when a serial phase has moved the clock to this iteration.
    int64_t end_iteration;
    // If not null, a serial phase before the first step of `wg_world_run`, with `next` preset to
    // the current revision.
    wg_serial_fn begin;
} wg_run;

// A worker's callback that carries its own data. That reaches the workers together with the call,
// which is faster than their fetching it from memory that the caller has just written.
typedef struct wg_closure {
    // Its `user` points to the worker's own copy of `data`.
    wg_worker_fn function;
    // Any bytes.
    void *data[3];
} wg_closure;

// Handles the items from `begin` up to but not including `end`.
typedef wg_status (*wg_range_fn)(void *user, uint32_t worker, size_t begin, size_t end);

// `uint8_t`
#define WG_U8 0

// `int8_t`
#define WG_I8 1

// `uint16_t`
#define WG_U16 2

// `int16_t`
#define WG_I16 3

// `uint32_t`
#define WG_U32 4

// `int32_t`
#define WG_I32 5

// `uint64_t`
#define WG_U64 6

// `int64_t`
#define WG_I64 7

// `float`
#define WG_F32 8

// `double`
#define WG_F64 9

// A `void*` to an object of the host's. The field needs a `wg_object_field`, and cannot be shared.
#define WG_OBJECT 10

// Success.
#define WG_OK 0

// A callback failed.
#define WG_FAILED 1

// An argument, a configuration or a handle is wrong.
#define WG_INVALID_ARGUMENT 2

// The call is not allowed at this moment, on this thread or in this process.
#define WG_WRONG_STATE 3

// The system refused memory or a thread, or a stated limit was reached.
#define WG_OUT_OF_RESOURCES 4

// A thread of a failed world gave up waiting. It does not hold the lock.
#define WG_GAVE_UP 5

// The lock is held.
#define WG_BUSY 6

// No entity has the given id, the agent is not alive, or there is no such checkpoint.
#define WG_NOT_FOUND 7

// A change of cells needs a cell worker, and the flags do not let it wait.
#define WG_POOL_EXHAUSTED 8

// An entity's position is not finite, or is out of range.
#define WG_BAD_POSITION 9

// The checking mode found a broken invariant.
#define WG_CHECK_FAILED 10

// A fault in the library itself.
#define WG_INTERNAL_ERROR 11

// This process was started to join a run, which ended first. It should exit quietly.
#define WG_NOT_NEEDED 20

// The system could not read or write a file.
#define WG_IO_ERROR 21

// A checkpoint is cut short, damaged, of a later version or of another model.
#define WG_BAD_CHECKPOINT 22

// The run reached its end.
#define WG_FINISHED 0

// A stop was requested. The World can run again.
#define WG_STOPPED 1

// One step is done, and the run has not reached its end.
#define WG_STEPPED 2

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// Adds `count` entities, whose `ids` no living entity may have. `positions` holds 2 or 3
// coordinates for each, one entity after another. `fields` holds one array for each field. What
// is null, at either level, is 0. The space must have only one kind.
wg_status wg_space_spawn(struct wg_space *space,
                         size_t count,
                         const uint64_t *ids,
                         const double *positions,
                         const void *const *fields);

// As `wg_space_spawn`, with the ids above all that were ever used. `first_id` may be null.
wg_status wg_space_spawn_fresh(struct wg_space *space,
                               size_t count,
                               const double *positions,
                               const void *const *fields,
                               uint64_t *first_id);

// As `wg_space_spawn`, for one of several kinds. The fields that it does not have must be null.
wg_status wg_space_spawn_kind(struct wg_space *space,
                              uint32_t kind,
                              size_t count,
                              const uint64_t *ids,
                              const double *positions,
                              const void *const *fields);

// As `wg_space_spawn_fresh`, for one of several kinds.
wg_status wg_space_spawn_fresh_kind(struct wg_space *space,
                                    uint32_t kind,
                                    size_t count,
                                    const double *positions,
                                    const void *const *fields,
                                    uint64_t *first_id);

// Removes entities.
wg_status wg_space_remove(struct wg_space *space, size_t count, const uint64_t *ids);

// Reads entities into arrays as for `wg_space_spawn`, and skips what is null. Positions are inside
// the periodic box. With nothing to read, it tells whether the entities exist.
wg_status wg_space_get(const struct wg_space *space,
                       size_t count,
                       const uint64_t *ids,
                       double *positions,
                       void *const *fields);

// Changes entities from arrays as for `wg_space_spawn`. What is null stays as it is.
wg_status wg_space_set(struct wg_space *space,
                       size_t count,
                       const uint64_t *ids,
                       const double *positions,
                       const void *const *fields);

// Sets `*count` to the number of entities, and writes their lowest `capacity` ids, ascending.
wg_status wg_space_ids(const struct wg_space *space, uint64_t *ids, size_t capacity, size_t *count);

// As `wg_space_ids`, for the entities of one kind.
wg_status wg_space_ids_of_kind(const struct wg_space *space,
                               uint32_t kind,
                               uint64_t *ids,
                               size_t capacity,
                               size_t *count);

// Writes the kind of each of `count` entities.
wg_status wg_space_kinds_of(const struct wg_space *space,
                            size_t count,
                            const uint64_t *ids,
                            uint32_t *kinds);

// Sets `*count` to the number of live cells, and writes the first `capacity` of them.
wg_status wg_space_cells(struct wg_space *space,
                         struct wg_live_cell *cells,
                         size_t capacity,
                         size_t *count);

// Reads the area of the cell that ticked an entity last. A new entity has none: `WG_NOT_FOUND`.
wg_status wg_space_owner(struct wg_space *space, uint64_t id, struct wg_cell_info *info);

// Sends a copy of `size` bytes from the host. It arrives in the next tick.
wg_status wg_space_send(struct wg_space *space,
                        const struct wg_address *to,
                        const void *data,
                        size_t size);

// Reads one of the totals of the last tick.
wg_status wg_space_total(const struct wg_space *space, size_t number, struct wg_total *total);

// Reads the counters. Pass `sizeof *stats`.
wg_status wg_space_stats(const struct wg_space *space, struct wg_cell_stats *stats, size_t size);

// Lists the `*count` ascending rows that act in this pass. Those are the ones whose round it is, if
// the pass has rounds, and that no earlier pass has removed. The list is valid as long as `cell`.
wg_status wg_cell_acting(const struct wg_cell *cell, const uint32_t **rows, size_t *count);

// Sets `*random` to a stream of the entity's. Each call in a tick gives new numbers.
wg_status wg_cell_random(const struct wg_cell *cell, size_t row, struct wg_random *random);

// Sets `values[draw * count + row]` to the first `draws` numbers that `wg_random_uniform` gives
// from each entity's stream. It is much faster than a call for each row. These are the numbers
// of `wg_cell_random`, so a pass can use only one of the two functions, and this one only once.
wg_status wg_cell_random_columns(const struct wg_cell *cell, size_t draws, double *values);

// As `wg_cell_random_columns`, which is stream 0. Each stream has numbers of its own, and can be
// drawn once in a pass.
wg_status wg_cell_random_columns_of(const struct wg_cell *cell,
                                    uint64_t stream,
                                    size_t draws,
                                    double *values);

// As `wg_cell_random_columns_of`, with the numbers that `wg_random_draw` gives. A call that is
// refused does not use up the stream.
wg_status wg_cell_random_columns_from(const struct wg_cell *cell,
                                      uint64_t stream,
                                      const struct wg_distribution *distribution,
                                      size_t draws,
                                      double *values);

// Removes an entity when the tick ends, or before the next pass that has fresh neighbours.
wg_status wg_cell_remove(const struct wg_cell *cell, size_t row);

// Adds one entity of the same kind for each of the rows `parents`, with values as for
// `wg_space_spawn`. They come when removed ones go. They get the ids above all that were ever used,
// in order of their parents' ids, then of their kinds, and then of these calls.
wg_status wg_cell_spawn(const struct wg_cell *cell,
                        size_t count,
                        const uint32_t *parents,
                        const double *positions,
                        const void *const *fields);

// As `wg_cell_spawn`, for entities of any kind.
wg_status wg_cell_spawn_kind(const struct wg_cell *cell,
                             uint32_t kind,
                             size_t count,
                             const uint32_t *parents,
                             const double *positions,
                             const void *const *fields);

// As `wg_cell_spawn_kind`, but whatever is null is copied from each parent as it is now. That is
// its position, and every field that both kinds have. A child gets a copy of an object.
wg_status wg_cell_spawn_copies(const struct wg_cell *cell,
                               uint32_t kind,
                               size_t count,
                               const uint32_t *parents,
                               const double *positions,
                               const void *const *fields);

// Sends a copy of `size` bytes from an entity. It arrives in the next tick.
wg_status wg_cell_send(const struct wg_cell *cell,
                       size_t row,
                       const struct wg_address *to,
                       const void *data,
                       size_t size);

// Adds values to this tick's total `number`, which is below 1024.
wg_status wg_cell_add_to_total(const struct wg_cell *cell,
                               size_t number,
                               const double *values,
                               size_t count);

// Reads what the passes of this tick have added to a total so far, each in its latest run.
wg_status wg_cell_total(const struct wg_cell *cell, size_t number, struct wg_total *total);

// Reads all that the tick before has added to a total.
wg_status wg_cell_last_total(const struct wg_cell *cell, size_t number, struct wg_total *total);

// For a language whose arrays can outlast `cell_tick`: keeps `column`, which is one of the cell's
// or the ghosts', valid until the caller calls `share->destroy(share->object)`, on any thread.
// After this tick the library goes on with a copy, so the memory is then the caller's alone.
wg_status wg_cell_share(const struct wg_cell *cell, const void *column, struct wg_payload *share);

// As `wg_cell_neighbour_lists`, for the first `*count` of any `rows`, such as those that act.
wg_status wg_cell_neighbour_lists_of(const struct wg_cell *cell,
                                     const uint32_t *rows,
                                     size_t *count,
                                     size_t *ends,
                                     uint32_t *slots,
                                     size_t capacity);

// `wg_cell_remove` for each of `count` rows. If it fails, none is removed.
wg_status wg_cell_remove_all(const struct wg_cell *cell, size_t count, const uint32_t *rows);

// `wg_cell_send` for each of `count` rows and addresses. The messages lie side by side at `data`,
// with `size` bytes each. If it fails, nothing is sent.
wg_status wg_cell_send_all(const struct wg_cell *cell,
                           size_t count,
                           const uint32_t *rows,
                           const struct wg_address *to,
                           const void *data,
                           size_t size);

// `wg_space_send` for each of `count` addresses, with messages as for `wg_cell_send_all`. If it
// fails, nothing is sent.
wg_status wg_space_send_all(struct wg_space *space,
                            size_t count,
                            const struct wg_address *to,
                            const void *data,
                            size_t size);

// Emits a record of one type for each of `count` rows. `records` has them end to end, each of `size`
// bytes. They go to the space's recording, if it has one. If it fails, nothing is emitted.
wg_status wg_cell_emit(const struct wg_cell *cell,
                       uint32_t record_type,
                       size_t count,
                       const uint32_t *rows,
                       const void *records,
                       size_t size);

// Reads the bundle whose first row is `first`, which is a multiple of `WG_LANES_F32`. Taking them
// in order is fastest. The candidates of a block from the same view are no longer valid after it.
wg_status wg_cell_bundle_f32(const struct wg_cell *cell,
                             size_t first,
                             struct wg_bundle_f32 *bundle);

// As `wg_cell_bundle_f32`, in `double`. `first` is a multiple of `WG_LANES_F64`.
wg_status wg_cell_bundle_f64(const struct wg_cell *cell,
                             size_t first,
                             struct wg_bundle_f64 *bundle);

// Claims a key or an entity, as `target_type` says, for the entity in `row`. The claims of a pass
// are granted as if one by one: higher priorities first, and equal ones in a random order. The
// target gets at most `capacity` winners if this claim is one of them, so 1 is the usual value.
// An entity that has been claimed wins nothing, and one that has won cannot be claimed, until its
// next pass. There it learns the outcome.
wg_status wg_cell_claim(const struct wg_cell *cell,
                        size_t row,
                        uint32_t target_type,
                        uint64_t key,
                        double priority,
                        uint32_t capacity);

// `wg_cell_claim` for each of `count` rows and keys. If `priorities` is null they are 0, and if
// `capacities` is null they are 1. If it fails, nothing is claimed.
wg_status wg_cell_claim_all(const struct wg_cell *cell,
                            size_t count,
                            const uint32_t *rows,
                            uint32_t target_type,
                            const uint64_t *keys,
                            const double *priorities,
                            const uint32_t *capacities);

// Makes a claim for each of `count` rows, which wins all of its targets or none. Each has the next
// `targets_per_claim` of `targets`, and those must differ. If `priorities` is null they are 0. If
// it fails, nothing is claimed.
wg_status wg_cell_claim_together(const struct wg_cell *cell,
                                 size_t count,
                                 const uint32_t *rows,
                                 size_t targets_per_claim,
                                 const struct wg_target *targets,
                                 const double *priorities);

// Sets `*outcomes` to what the cell's entities learn about claims in this pass.
wg_status wg_cell_outcomes(const struct wg_cell *cell, struct wg_claim_outcomes *outcomes);

// Sets `*column` to how many targets each row has won.
wg_status wg_cell_won(const struct wg_cell *cell, const uint32_t **column);

// Sets `*column` to how many claimants have won each row.
wg_status wg_cell_claimed(const struct wg_cell *cell, const uint32_t **column);

// Writes one value of a shared field for each of `count` outcomes, from the one numbered `first`
// on. It is the value of the entity that was won, as the pass of the claim left it. It is zero if
// no entity was won, or one whose kind lacks the field.
wg_status wg_cell_taken(const struct wg_cell *cell,
                        size_t field,
                        size_t first,
                        size_t count,
                        void *values);

// Sets `*column` to the values of a field, as `cell->fields[field]` is from then on. With
// `WG_ASKS_FOR_COLUMNS`, that is null until this call for a private field of 256 bytes or more.
// Another thread may ask for such a field too, with the `cell` that `cell_tick` was given.
wg_status wg_cell_column(const struct wg_cell *cell, uint32_t field, void **column);

// Gives an entity another object at once, or none if `object` is null. The library takes it over
// if the call succeeds. The one that the entity had is destroyed when the pass ends.
wg_status wg_cell_set_object(const struct wg_cell *cell, size_t row, uint32_t field, void *object);

// Gives this rank's sites of a layer, with no copy. In a single process those are all sites. The
// host may read and write them between ticks, until the space is destroyed.
wg_status wg_space_layer(struct wg_space *space, uint32_t layer, struct wg_layer_view *view);

// For a language whose arrays can outlast the space: keeps the memory of `wg_space_layer` valid
// until the caller calls `share->destroy(share->object)`, on any thread.
wg_status wg_space_share_layer(struct wg_space *space, uint32_t layer, struct wg_payload *share);

// Copies all sites of a layer to `values` on rank 0, with x running fastest. They must take `size`
// bytes. All ranks make the call, and on the others `size` is 0.
wg_status wg_space_gather_layer(struct wg_space *space, uint32_t layer, void *values, size_t size);

// Reads a layer as it was before this pass, in one of the ways `WG_READ_...`. It writes
// `*per_place` values for each of the places in turn. `per_place` may be null, and a call with no
// places finds out that number.
wg_status wg_cell_read_grid(const struct wg_cell *cell,
                            uint32_t layer,
                            uint32_t way,
                            size_t reach,
                            const struct wg_places *places,
                            double *values,
                            size_t *per_place);

// Gives all of a layer that this cell may read, for plain reads. It reaches beyond the walls and
// the period by the grid's reach, and must not be written.
wg_status wg_cell_window(const struct wg_cell *cell, uint32_t layer, struct wg_layer_view *view);

// Writes the number of each place's site among all sites, with x running fastest. It suits as the
// key of a claim.
wg_status wg_cell_site_numbers(const struct wg_cell *cell,
                               const struct wg_places *places,
                               uint64_t *numbers);

// Writes the centre of each of `count` sites, given their numbers.
wg_status wg_cell_site_centres(const struct wg_cell *cell,
                               size_t count,
                               const uint64_t *numbers,
                               double *points);

// For each of the places, writes the centre of one of the sites around it, as `WG_READ_SQUARE` or
// `WG_READ_CROSS` lists them. A uniform number from 0 to 1 for each chooses among those that are
// not beyond a wall. If all are, it is the place's own site.
wg_status wg_cell_sites_beside(const struct wg_cell *cell,
                               uint32_t way,
                               size_t reach,
                               const struct wg_places *places,
                               const double *uniform,
                               double *points);

// For each of `count` uniform numbers from 0 to 1, writes the centre of the site that it chooses
// among all where a layer is 0. If there is no such site, it gives `WG_NOT_FOUND`.
wg_status wg_cell_empty_sites(const struct wg_cell *cell,
                              uint32_t layer,
                              size_t count,
                              const double *uniform,
                              double *points);

// Lists the ghosts that are at the site of one place. The space's radius must be more than half a site's
// diagonal.
wg_status wg_cell_occupants(const struct wg_cell *cell,
                            const struct wg_places *place,
                            struct wg_slots *found);

// Deposits one value at each of the places, in one of the ways `WG_DEPOSIT_...`. They apply when
// the pass ends, in the order of those ways. If it fails, nothing is deposited.
wg_status wg_cell_deposit(const struct wg_cell *cell,
                          uint32_t layer,
                          uint32_t way,
                          const struct wg_places *places,
                          const double *values);

// Writes `draws` columns of uniform numbers, each with one for every site of the tile and with x
// running fastest. They depend on the seed, the site and the run of the pass, so asking again gives
// the same numbers.
wg_status wg_tile_random_columns(const struct wg_tile *tile, size_t draws, double *values);

// As `wg_cell_add_to_total`.
wg_status wg_tile_add_to_total(const struct wg_tile *tile,
                               size_t number,
                               const double *values,
                               size_t count);

// As `wg_cell_total`.
wg_status wg_tile_total(const struct wg_tile *tile, size_t number, struct wg_total *total);

// As `wg_cell_last_total`.
wg_status wg_tile_last_total(const struct wg_tile *tile, size_t number, struct wg_total *total);

// Sets `*links` to the cell's links of a type. The arrays are valid until `cell_tick` returns.
wg_status wg_cell_links(const struct wg_cell *cell, uint32_t link_type, struct wg_links *links);

// Sets `*column` to the values of one of a type's fields, one for each of the cell's links. They
// may be written. An entity writes only its own copy of those of a two-way link.
wg_status wg_cell_link_column(const struct wg_cell *cell,
                              uint32_t link_type,
                              uint32_t field,
                              void **column);

// Sets `*column` to the partners' values of one of the space's shared fields, as they were before
// this pass. Index it by a link's slot. A partner whose kind lacks the field has 0.
wg_status wg_cell_partner_column(const struct wg_cell *cell, uint32_t field, const void **column);

// Writes the way from each link's entity to the nearest image of its partner, as both were when
// the pass began. `offsets` has a column for each of the space's axes, one after another, with one
// value for each link. The two ends of a link get exactly opposite ways.
wg_status wg_cell_link_offsets(const struct wg_cell *cell, uint32_t link_type, double *offsets);

// Makes a link from each of `count` rows to its partner, which shows from the next pass on. `flags`
// are any of `WG_LINK_...`. `fields` holds one array for each of the type's fields, and what is
// null, at either level, is 0. A link that exists gets the new values. If the call fails, nothing
// is linked. The run fails if a partner was not alive when the pass began.
wg_status wg_cell_link(const struct wg_cell *cell,
                       uint32_t link_type,
                       size_t count,
                       const uint32_t *rows,
                       const uint64_t *partners,
                       uint32_t flags,
                       const void *const *fields);

// Breaks the links that `wg_cell_link` would make. One that does not exist is left so.
wg_status wg_cell_unlink(const struct wg_cell *cell,
                         uint32_t link_type,
                         size_t count,
                         const uint32_t *rows,
                         const uint64_t *partners,
                         uint32_t flags);

// Makes a link from each of `count` ids to the same place in `to`, between ticks. `fields` is as
// for `wg_cell_link`. On several ranks the entities may be on any of them, and an unknown id fails
// the next call that all ranks make together.
wg_status wg_space_link(struct wg_space *space,
                        uint32_t link_type,
                        size_t count,
                        const uint64_t *from,
                        const uint64_t *to,
                        const void *const *fields);

// Breaks the links that `wg_space_link` would make. One that does not exist is left so.
wg_status wg_space_unlink(struct wg_space *space,
                          uint32_t link_type,
                          size_t count,
                          const uint64_t *from,
                          const uint64_t *to);

// Reads the links of `count` entities. `starts` gets the number of each entity's first link, and
// then the number of links. If that is at most `capacity`, then `partners` gets each link's
// partner, and each array of `fields` its values. Whatever is null is left out, so a first call can
// ask for `starts` alone.
wg_status wg_space_links(const struct wg_space *space,
                         uint32_t link_type,
                         size_t count,
                         const uint64_t *ids,
                         size_t *starts,
                         size_t capacity,
                         uint64_t *partners,
                         void *const *fields);

// Sets `*count` to the number of a kind's entities that are in a ball or a box, and writes their
// lowest `capacity` ids, ascending. They are those that a message to the `region` would reach.
wg_status wg_space_ids_in(const struct wg_space *space,
                          uint32_t kind,
                          const struct wg_address *region,
                          uint64_t *ids,
                          size_t capacity,
                          size_t *count);

// Writes the ids of up to `capacity` entities of a kind that are `within` a distance of a point, and
// sets `*count` to their number. The nearest come first, and of those that are equally near, the
// lowest ids. `point` has 2 or 3 coordinates, and the distance may be infinite.
wg_status wg_space_nearest(const struct wg_space *space,
                           uint32_t kind,
                           const double *point,
                           double within,
                           uint64_t *ids,
                           size_t capacity,
                           size_t *count);

// Lists exactly the neighbours of one entity. Taking rows in order is fastest.
wg_status wg_cell_neighbours(const struct wg_cell *cell, size_t row, struct wg_slots *found);

// Joins the lists of up to `*rows` entities from the row `first` on, and lowers `*rows` to the
// number whose lists fit in the `capacity` of `slots`. List `i` ends at `ends[i]`. The end of the
// first list that does not fit is written too, which tells how much room it needs.
wg_status wg_cell_neighbour_lists(const struct wg_cell *cell,
                                  size_t first,
                                  size_t *rows,
                                  size_t *ends,
                                  uint32_t *slots,
                                  size_t capacity);

// Sets `*count` to the number of blocks that the cell's entities make.
wg_status wg_cell_block_count(const struct wg_cell *cell, size_t *count);

// Reads one block. Taking them in order is fastest.
wg_status wg_cell_block(const struct wg_cell *cell, size_t index, struct wg_block *block);

// Lists exactly the entities within `radius` of any point. The radius is at most the space's.
// `point` has 2 or 3 coordinates, and is wrapped into the periodic box, where the ghosts are.
wg_status wg_cell_around(const struct wg_cell *cell,
                         double *point,
                         double radius,
                         struct wg_slots *found);

// Lists up to `count` entities that are `within` a distance of any point, which is at most the
// space's radius. The nearest come first, and of those that are equally near, the lowest ids.
// `point` is wrapped as for `wg_cell_around`.
wg_status wg_cell_nearest(const struct wg_cell *cell,
                          double *point,
                          size_t count,
                          double within,
                          struct wg_slots *found);

// Fills `*params` with the defaults. Pass `sizeof *params`.
wg_status wg_octree_params_init(struct wg_octree_params *params, size_t size);

// Reads flags by name, without `WG_` and separated by commas, as in `WORLDGATE_FLAGS`.
wg_status wg_flags_parse(const char *names, uint64_t *flags);

// Sets `*view` to the same cell, as a query sees it. Its `ghost_...` members are those of the
// query's kind, its `radius` is the greatest distance of a neighbour, and lists and blocks obey the
// query. All else works as on `cell`, and it is valid for as long. One call of `cell_tick` can make
// 64 different queries.
wg_status wg_cell_query(const struct wg_cell *cell,
                        const struct wg_query *query,
                        const struct wg_cell **view);

// Attaches an empty space to a World, and sets `*space` to a handle that the caller must destroy.
// The space ticks once whenever the World's clock has moved to a later iteration that will run,
// before that iteration's first step.
wg_status wg_space_create(struct wg_world *world,
                          const struct wg_octree_params *params,
                          const struct wg_field *fields,
                          size_t field_count,
                          const struct wg_cell_callbacks *callbacks,
                          struct wg_space **space);

// As `wg_space_create`, for a model that has kinds, passes or objects.
wg_status wg_space_create_from_schema(struct wg_world *world,
                                      const struct wg_octree_params *params,
                                      const struct wg_schema *schema,
                                      const struct wg_cell_callbacks *callbacks,
                                      struct wg_space **space);

// Moves the World's clock on by one iteration, `ticks` times, with no steps. `outcome` may be null.
wg_status wg_space_run(struct wg_space *space, uint64_t ticks, wg_outcome *outcome);

// Waits for the background callbacks that are running, deinitialises every cell and ends every
// worker. Entities and statistics can still be read. It gives the World's first failure if no
// run has reported that yet. Closing the World does the same.
wg_status wg_space_shut_down(struct wg_space *space);

// Shuts the space down, destroys its objects and ends the handle. It is refused during a tick. A
// failure that no call has reported goes to the log. Null is ignored.
wg_status wg_space_destroy(struct wg_space *space);

// Sets `*tick` to the ticks completed, which is the number of a tick that is running. Any thread
// may call it at any time.
wg_status wg_space_get_tick(const struct wg_space *space, uint64_t *tick);

// Reads the settings, with their defaults filled in. Pass `sizeof *params`.
wg_status wg_space_params(const struct wg_space *space,
                          struct wg_octree_params *params,
                          size_t size);

// Sets `*margin` to how far outside its cell an entity can be during a tick, unless it is a stray.
// `initialise_cell` should load that much more on every side. Any thread may call it at any time.
wg_status wg_space_margin(const struct wg_space *space, double *margin);

// Moves every entity to rank 0, where it can be read until the next tick. It changes no result,
// and in a single process it does nothing.
wg_status wg_space_gather(struct wg_space *space);

// Hashes every entity's id, position, fields and links, and every site, on all ranks. The result
// does not depend on the layout.
wg_status wg_space_state_hash(const struct wg_space *space, uint64_t *hash);

// Sets `*rank` to this process's number. In a single process it is 0.
wg_status wg_space_rank(const struct wg_space *space, uint32_t *rank);

// Replaces the file at `path` with a checkpoint of a space, an engine or both, with their World's
// clock and `user_size` bytes of the caller's. Call it between runs, in the serial phase or in
// `after_tick`. After an error the earlier file is whole, and the run can go on. On several ranks
// all call it and get the same status; only rank 0's path and bytes are used.
wg_status wg_checkpoint_save(const char *path,
                             const struct wg_space *space,
                             const struct wg_events *events,
                             const void *user,
                             size_t user_size);

// As `wg_checkpoint_save`, for any number of spaces and engines of one World.
wg_status wg_checkpoint_save_parts(const char *path,
                                   const struct wg_part *parts,
                                   size_t count,
                                   const void *user,
                                   size_t user_size);

// Between runs, fills a new space, a new engine whose types are defined, or both, and sets their
// World's clock. With both null it only reads the caller's bytes. `*user` is set to those, which
// stay valid until this thread's next restore; `user` and `user_size` may be null. A part whose
// seed is 0 or the file's resumes exactly, and any other seed starts a new branch. It gives
// `WG_NOT_FOUND` if there is no file, and after any error nothing has changed. On several ranks
// all call it and get the same status and bytes; only rank 0 reads the file.
wg_status wg_checkpoint_restore(const char *path,
                                struct wg_space *space,
                                struct wg_events *events,
                                const void **user,
                                size_t *user_size);

// As `wg_checkpoint_restore`, for all of a file's spaces or none, and all of its engines or none.
// Give the spaces in the order in which they were saved, and likewise the engines.
wg_status wg_checkpoint_restore_parts(const char *path,
                                      const struct wg_part *parts,
                                      size_t count,
                                      const void **user,
                                      size_t *user_size);

// Refuses now what a save would refuse later: a struct whose members are not declared. Ranks need
// not call it together. So there it looks only at fields, which are the same on all.
wg_status wg_checkpoint_check_types(const struct wg_part *parts, size_t count);

// Refuses now a path that a save would refuse later, such as one in a folder that does not exist.
// It leaves the path as it is. On several ranks, only rank 0 should call it.
wg_status wg_checkpoint_check_path(const char *path);

// Declares a type of message that a space carries, such as `"double[2]"`, `"u8[]"` or the name
// that `WG_STRUCT` makes. Only a checkpoint needs it: declare each type before a save or a
// restore. Any thread may call it at any time.
wg_status wg_space_declare_message(const struct wg_space *space, const char *message_type);

// For a binding that learns a type of message only when one is sent or read. It declares the type,
// whose values take `size` bytes. One that the library cannot understand is no error until a save.
// With `is_read`, it gives `WG_BAD_CHECKPOINT` if the restored messages of that size have another
// type. Any thread may call it at any time.
wg_status wg_space_note_message(const struct wg_space *space,
                                const char *message_type,
                                size_t size,
                                bool is_read);

// Makes an agent at once, and sets `*agent` unless that is null.
wg_status wg_events_allocate(struct wg_events *events,
                             const struct wg_birth *birth,
                             wg_agent *agent);

// `wg_events_allocate` for each of `count` births, for a language whose calls are slow. `agents`
// may be null. If a constructor fails, the agents before that one are destroyed again.
wg_status wg_events_allocate_all(struct wg_events *events,
                                 size_t count,
                                 const struct wg_birth *births,
                                 wg_agent *agents);

// Replaces an agent's pending event. With the iteration `WG_FREE` it frees the agent at once.
wg_status wg_events_reschedule(struct wg_events *events,
                               wg_agent agent,
                               struct wg_revision revision);

// Chooses the callback of an agent's events.
wg_status wg_events_swap_callback(struct wg_events *events, wg_agent agent, uint32_t callback);

// Sends a copy of a message from agent 0. It arrives in the first revision that has not run.
wg_status wg_events_post(struct wg_events *events, wg_agent to, const void *message, size_t size);

// As `wg_events_post`, but the message arrives at any revision that has not run.
wg_status wg_events_post_at(struct wg_events *events,
                            wg_agent to,
                            struct wg_revision arrival,
                            const void *message,
                            size_t size);

// Fills `*info`, or gives `WG_NOT_FOUND` if the agent is not alive.
wg_status wg_events_info(const struct wg_events *events,
                         wg_agent agent,
                         struct wg_agent_info *info);

// Copies the data of `count` agents of one type to the `size` bytes at `data`, one stride apart.
wg_status wg_events_get(const struct wg_events *events,
                        uint32_t agent_type,
                        size_t count,
                        const wg_agent *agents,
                        void *data,
                        size_t size);

// Sets `*count` to the number of agents of a type, and writes up to `capacity` of their handles.
wg_status wg_events_list(const struct wg_events *events,
                         uint32_t agent_type,
                         wg_agent *agents,
                         size_t capacity,
                         size_t *count);

// Asks for a new agent, which is made at the end of the revision from a copy of the argument.
// `agent` is null, or points into the caller's own data, and then gets the handle.
wg_status wg_batch_allocate(struct wg_batch *batch, const struct wg_birth *birth, wg_agent *agent);

// In a receive callback: sets `event->next`, and makes it the agent's own answer even if it is the
// pending time. That time, merely left in `event->next`, gives way to any reschedule.
wg_status wg_batch_answer(struct wg_batch *batch, struct wg_revision revision);

// Replaces an agent's pending event at the end of the revision, or frees the agent. Of several
// times, the agent's own answer among them, the earliest wins. `WG_FREE` beats them all.
wg_status wg_batch_reschedule(struct wg_batch *batch, wg_agent agent, struct wg_revision revision);

// Chooses the callback of an agent's events after this revision.
wg_status wg_batch_swap_callback(struct wg_batch *batch, wg_agent agent, uint32_t callback);

// Sends a copy of a message, which arrives in the next sub-iteration. `from` is passed on.
wg_status wg_batch_post(struct wg_batch *batch,
                        wg_agent from,
                        wg_agent to,
                        const void *message,
                        size_t size);

// As `wg_batch_post`, but the message arrives at any later revision.
wg_status wg_batch_post_at(struct wg_batch *batch,
                           wg_agent from,
                           wg_agent to,
                           struct wg_revision arrival,
                           const void *message,
                           size_t size);

// The data of any agent, or null if it is not alive. Its own callback may be running.
void *wg_batch_find(const struct wg_batch *batch, wg_agent agent);

// A random stream of the agent whose event or message this is. Each call gives new numbers. Asking
// for another agent's fails the World. A batch that is not running gives zeros.
struct wg_random wg_batch_random(const struct wg_batch *batch, wg_agent agent);

// `wg_events_reschedule` for each of `count` agents and revisions. Like the other functions whose
// names end in `_all`, it changes nothing if it fails.
wg_status wg_events_reschedule_all(struct wg_events *events,
                                   size_t count,
                                   const wg_agent *agents,
                                   const struct wg_revision *revisions);

// `wg_events_swap_callback` for each of `count` agents and callbacks.
wg_status wg_events_swap_callback_all(struct wg_events *events,
                                      size_t count,
                                      const wg_agent *agents,
                                      const uint32_t *callbacks);

// `wg_events_post` for each of `count` agents. The messages lie side by side, `size` bytes each.
wg_status wg_events_post_all(struct wg_events *events,
                             size_t count,
                             const wg_agent *to,
                             const void *messages,
                             size_t size);

// `wg_events_post_at` for each of `count` agents and arrivals, with messages as for
// `wg_events_post_all`.
wg_status wg_events_post_at_all(struct wg_events *events,
                                size_t count,
                                const wg_agent *to,
                                const struct wg_revision *arrivals,
                                const void *messages,
                                size_t size);

// `wg_events_info` for each of `count` agents.
wg_status wg_events_info_all(const struct wg_events *events,
                             size_t count,
                             const wg_agent *agents,
                             struct wg_agent_info *infos);

// `wg_batch_allocate` for each of `count` births and places for their handles.
wg_status wg_batch_allocate_all(struct wg_batch *batch,
                                size_t count,
                                const struct wg_birth *births,
                                wg_agent *const *places);

// `wg_batch_reschedule` for each of `count` agents and revisions.
wg_status wg_batch_reschedule_all(struct wg_batch *batch,
                                  size_t count,
                                  const wg_agent *agents,
                                  const struct wg_revision *revisions);

// `wg_batch_swap_callback` for each of `count` agents and callbacks.
wg_status wg_batch_swap_callback_all(struct wg_batch *batch,
                                     size_t count,
                                     const wg_agent *agents,
                                     const uint32_t *callbacks);

// `wg_batch_post` for each of `count` senders and receivers, with messages as for
// `wg_events_post_all`.
wg_status wg_batch_post_all(struct wg_batch *batch,
                            size_t count,
                            const wg_agent *from,
                            const wg_agent *to,
                            const void *messages,
                            size_t size);

// `wg_batch_post_at` for each of `count` senders, receivers and arrivals, with messages as for
// `wg_events_post_all`.
wg_status wg_batch_post_at_all(struct wg_batch *batch,
                               size_t count,
                               const wg_agent *from,
                               const wg_agent *to,
                               const struct wg_revision *arrivals,
                               const void *messages,
                               size_t size);

// Sets `data[i]` to what `wg_batch_find` gives for each of `count` agents. One that is alive must
// be of the given type.
wg_status wg_batch_find_all(const struct wg_batch *batch,
                            uint32_t agent_type,
                            size_t count,
                            const wg_agent *agents,
                            const void **data);

// Sets `values[draw * count + i]` to the first `draws` numbers that `wg_random_uniform` gives from
// the next `wg_batch_random` of each of `count` agents. So each call gives new numbers.
wg_status wg_batch_random_columns(const struct wg_batch *batch,
                                  size_t count,
                                  const wg_agent *agents,
                                  size_t draws,
                                  double *values);

// As `wg_batch_random_columns`, with the numbers that `wg_random_draw` gives.
wg_status wg_batch_random_columns_from(const struct wg_batch *batch,
                                       size_t count,
                                       const wg_agent *agents,
                                       const struct wg_distribution *distribution,
                                       size_t draws,
                                       double *values);

// Emits a record of one type for each of `count` agents of the batch. `records` has them end to end,
// each of `size` bytes. They go to the engine's recording, if it has one. If it fails, nothing is
// emitted.
wg_status wg_batch_emit(struct wg_batch *batch,
                        uint32_t record_type,
                        size_t count,
                        const wg_agent *agents,
                        const void *records,
                        size_t size);

// Adds a type of agent, and sets `*number`. Types are numbered from 0, and their names differ.
wg_status wg_events_define(struct wg_events *events,
                           const struct wg_agent_type *definition,
                           uint32_t *number);

// Sets `*events` to a new engine, which the caller must destroy. `seed` sets its random streams.
wg_status wg_events_create(struct wg_world *world, uint64_t seed, struct wg_events **events);

// Destroys all agents, in order, and ends the handle. It is refused during a run. Null is ignored.
wg_status wg_events_destroy(struct wg_events *events);

// Fills `*counts`. Pass `sizeof *counts`.
wg_status wg_events_statistics(const struct wg_events *events,
                               struct wg_events_counts *counts,
                               size_t size);

// Runs everything before `end_iteration`, and moves the clock on to its start. With `WG_SLEEP` it
// runs until nothing is due, and the clock stays at the last revision. `outcome` may be null.
wg_status wg_events_run(struct wg_events *events, int64_t end_iteration, wg_outcome *outcome);

// Runs the next revision at which anything is due. If there is none, the outcome is `WG_FINISHED`.
// It runs even if a stop has been requested, and the outcome is then `WG_STOPPED`.
wg_status wg_events_step(struct wg_events *events, wg_outcome *outcome);

// Sets `*revision` to the one that would run next. Its iteration is `WG_SLEEP` if nothing is due.
wg_status wg_events_next_revision(const struct wg_events *events, struct wg_revision *revision);

// Has `hook` called once before each revision, in place of any earlier one. Null sets none. Call
// it between runs.
wg_status wg_events_before_revision(struct wg_events *events, wg_revision_fn hook, void *user);

// Sets `*word` to the address of a word that is 0 until an engine is made on the World. Until then
// the two functions below have nothing to do. Read it atomically, until the World is destroyed.
wg_status wg_world_engines_word(const struct wg_world *world, const uint32_t **word);

// In the serial phase: sets `*next` to the first revision before `end` at which any engine of the
// World has an event or a message, or else to `end`. The clock must not go past it. Pass the
// host's own next revision as `end`: if the clock stops short of `*next`, the engine has to look
// at every agent again.
wg_status wg_world_next_events(struct wg_world *world,
                               struct wg_revision end,
                               struct wg_revision *next);

// In the serial phase: runs the clock's revision in each engine of the World, on all workers, in
// the order in which the engines were made. An error in it fails the World.
wg_status wg_world_run_events(struct wg_world *world);

// Sets `*objects` to a new engine, which the caller must destroy. `run` is given `user`.
wg_status wg_objects_create(struct wg_world *world,
                            wg_object_run_fn run,
                            void *user,
                            struct wg_objects **objects);

// Ends the handle. Objects that were not freed are not destroyed, and their memory stays valid for
// good. It is refused during a run. Null is ignored.
wg_status wg_objects_destroy(struct wg_objects *objects);

// Adds a type of object, between runs or in the serial phase, and sets `*number`.
wg_status wg_objects_define(struct wg_objects *objects,
                            const struct wg_object_type *definition,
                            uint32_t *number);

// Sets `*object` to zeroed memory, at once, for the caller to make an object in. It sleeps, and has
// no event. `id` names it in errors, and -1 is none.
wg_status wg_objects_allocate(struct wg_objects *objects,
                              uint32_t object_type,
                              int32_t id,
                              void **object);

// Sets an object's event and its time. Either may be null, and then stays. The last request wins,
// also over the object's own answer, but an event cannot set its own time except by answering.
// The time -1 destroys the object before the next revision.
wg_status wg_objects_schedule(struct wg_objects *objects,
                              const void *object,
                              wg_object_event_fn event,
                              const wg_object_time *time);

// Frees an object. If it `was_made`, it is destroyed at once, or when the revision ends if its
// event could be running on another thread.
wg_status wg_objects_free(struct wg_objects *objects, const void *object, bool was_made);

// Sets `*time` to the time of an object's pending event. An event is told the one that the object
// had when the revision began.
wg_status wg_objects_next(const struct wg_objects *objects,
                          const void *object,
                          wg_object_time *time);

// This thread's own word, which the host keeps above 0 while an event holds a lock. Of the events
// that schedule one object under a lock, the last to call wins.
size_t *wg_objects_held_locks(void);

// Fails the World, from any thread: the run ends when every worker has returned from its current
// callback. A callback calls this to give its own message, and then returns `WG_FAILED`.
// `payload` may be null; otherwise the library owns its object, even if this call fails.
wg_status wg_world_fail(const struct wg_world *world,
                        const char *message,
                        const struct wg_payload *payload);

// Gives the World's first failure if no call has returned it yet, as when a background callback
// fails after the last run or while the World closes.
wg_status wg_world_unreported_failure(const struct wg_world *world);

// Sets `*is_failing` to 1 if the World has failed, or at least the call that is under way. Otherwise
// it sets 0, even if the World lists failures that it has outlived.
wg_status wg_world_is_failing(const struct wg_world *world,
                              uint32_t *is_failing);

// Sets `*count` to the number of failures so far.
wg_status wg_world_failure_count(const struct wg_world *world, size_t *count);

// Reads one failure. Those of workers come first, lowest worker first.
wg_status wg_world_failure(const struct wg_world *world, size_t index, struct wg_failure *failure);

// A `wg_worker_fn` for a language with a global interpreter lock. `user` begins with the real
// step, which gets the same arguments. It first spins for a moment while another such step runs,
// so that short steps do not sleep on that lock. Steps may still wait for each other.
wg_status wg_step_in_turn(void *user, uint32_t worker);

// Has the thread that called the current run, or else the next, call `call(user)` once, before the
// next step, tick or revision. It is for a language that runs signal handlers only on its main
// thread. `call` may do what any other thread may do during a run, and replaces one that is still
// waiting. Any thread may ask, but a signal handler may not.
wg_status wg_world_interject(const struct wg_world *world, void (*call)(void *user), void *user);

// The address of the calling thread's id, valid for as long as the thread lives. In a World's
// callbacks it holds the worker's number, or the number of workers in the serial phase.
// Elsewhere it holds what was last assigned, at first 0. It is null on a background thread.
int32_t *wg_thread_id_slot(void);

// The stream that belongs to this seed, owner and time.
struct wg_random wg_random_stream(uint64_t seed, uint64_t owner, uint64_t time);

// The next 64 random bits. A null stream gives 0.
uint64_t wg_random_bits(struct wg_random *random);

// The next number from 0 up to but not including 1. A null stream gives NaN.
double wg_random_uniform(struct wg_random *random);

// Sets `*value` to the next number of a distribution. An integer, a count or an index is exact. A
// call that is refused leaves the stream where it was.
wg_status wg_random_draw(struct wg_random *random,
                         const struct wg_distribution *distribution,
                         double *value);

// Tests whether a model gives the same results in any layout. It calls `run` several times, and sets
// the thresholds and the vectors of the spaces that this makes. If they differ it gives
// `WG_CHECK_FAILED`, and the message names the first tick, field and id. If `run` fails without such
// a difference, it gives `WG_FAILED`.
wg_status wg_check_layouts(wg_layout_run_fn run,
                           void *user);

// Records the space from now on: its state at each multiple of `every` ticks and at the first and
// the last, and the totals and records of every tick. `path` ends in `.parquet`, or in `.pvd` for
// ParaView. What an earlier run has left there is replaced, unless this one is resumed from its
// checkpoint. `fields` names those of the entities to have, and null stands for all. On several ranks
// all call it, and only the arguments of rank 0 count.
wg_status wg_space_record(struct wg_space *space,
                          const char *path,
                          uint64_t every,
                          const char *const *fields,
                          size_t field_count);

// Records the last tick, and waits until the files are whole. On several ranks all call it. Shutting
// the space down does the same, if it has ticked since the recording began.
wg_status wg_space_end_recording(struct wg_space *space);

// Adds a type of record that callbacks can emit. `number` may be null, and otherwise gets its number.
wg_status wg_events_define_record(struct wg_events *events,
                                  const struct wg_record_type *record_type,
                                  uint32_t *number);

// Writes the engine's records from now on, beside a `path` that ends in `.parquet`. What an earlier
// run has left there is replaced, unless this one is resumed from its checkpoint.
wg_status wg_events_record(struct wg_events *events, const char *path);

// Waits until the files of the records are whole. Destroying the engine does the same.
wg_status wg_events_end_recording(struct wg_events *events);

// Reads and verifies a whole checkpoint, with no model, and sets `*checkpoint` to a handle that the
// caller must close.
wg_status wg_checkpoint_open(const char *path, struct wg_checkpoint **checkpoint);

// Sets `*contents` to what the checkpoint has beside its spaces.
wg_status wg_checkpoint_describe(const struct wg_checkpoint *checkpoint,
                                 struct wg_checkpoint_contents *contents);

// Sets `*space` to the tick and the settings of the space with this number, in the order of the save.
wg_status wg_checkpoint_space(const struct wg_checkpoint *checkpoint,
                              size_t number,
                              struct wg_stored_space *space);

// Gives what `wg_space_table` would have given for the space with this number, at the save.
wg_status wg_checkpoint_table(const struct wg_checkpoint *checkpoint,
                              size_t number,
                              const struct wg_selection *selection,
                              struct wg_table **table);

// Ends the handle. Its tables stay valid. Null is ignored.
wg_status wg_checkpoint_close(struct wg_checkpoint *checkpoint);

// Lets a restore take a checkpoint that lacks a field: the entities then get this value, of `size`
// bytes. For a field of objects `size` is 0, and they get no object.
wg_status wg_space_set_restore_default(struct wg_space *space,
                                       uint32_t field,
                                       const void *value,
                                       size_t size);

// Lets a restore pass over a stored field of this name, if the model lacks it or has changed its type.
wg_status wg_space_drop_stored_field(struct wg_space *space,
                                     const char *name);

// Sets `*table` to a copy of some of the space's results, which the caller must destroy. `selection`
// may be null. Call it between ticks. On several ranks all call it: rank 0 gets all rows, the others
// get none, and no entity moves.
wg_status wg_space_table(const struct wg_space *space,
                         const struct wg_selection *selection,
                         struct wg_table **table);

// Sets `*rows` and `*columns` to how many it has.
wg_status wg_table_size(const struct wg_table *table, size_t *rows, size_t *columns);

// Sets `*column` to the column with this number.
wg_status wg_table_column(const struct wg_table *table, size_t number, struct wg_column *column);

// Sets `*text` to one of a column's labels. It is valid for as long as the table.
wg_status wg_table_label(const struct wg_table *table,
                         size_t column,
                         size_t label,
                         const char **text);

// Fills in `stream`, which is a `struct ArrowArrayStream` of the Arrow C data interface. The caller
// must release it. It shares the table's memory, and stays valid if the table is destroyed.
wg_status wg_table_export(const struct wg_table *table, void *stream);

// Writes the table to one Parquet file.
wg_status wg_table_write_parquet(const struct wg_table *table, const char *path);

// Writes the table to one CSV file, whose first line has the names of the columns. A float has the
// fewest digits that read back as the same number. A column of lists becomes the columns `name[0]`,
// `name[1]` and so on, and an absent value is left empty. A name that a spreadsheet would take for a
// formula gets an apostrophe before it.
wg_status wg_table_write_csv(const struct wg_table *table,
                             const char *path);

// Ends the handle. Null is ignored.
wg_status wg_table_destroy(struct wg_table *table);

// The message of the last error on this thread, or "". Valid until the thread's next error.
const char *wg_last_error(void);

// The library's version, such as "1.2.3". The text is static.
const char *wg_version(void);

// Sets the last error of this thread, for a binding that makes checks of its own.
void wg_set_last_error(const char *message);

// Takes the lock: spins, then yields, then sleeps. A thread of a failed world gets `WG_GAVE_UP`
// after the grace period, and must then not enter the section.
wg_status wg_lock_acquire(wg_lock *lock);

// `wg_lock_acquire` without its first try, which the inline path has already made. The report
// sums waits by `file` and `line`. With line 0, `file` is any name; if it is null, the lock goes
// by its address.
wg_status wg_lock_acquire_contended(wg_lock *lock, const char *file, uint32_t line);

// `wg_lock_acquire` for a host that must attend to signals or a deadline. If `poll` ends the wait,
// it gives `WG_FAILED` without the lock.
wg_status wg_lock_acquire_polling(wg_lock *lock, wg_poll_fn poll, void *user);

// Takes the lock if it is free. Otherwise returns `WG_BUSY`, and leaves the last error alone.
wg_status wg_lock_try_acquire(wg_lock *lock);

// Releases the lock, from any thread.
wg_status wg_lock_release(wg_lock *lock);

// Lets everyone pass, until the gate is closed.
wg_status wg_gate_open(struct wg_gate *gate);

// Makes those who come from now on wait. Whoever was waiting when it opened still passes.
wg_status wg_gate_close(struct wg_gate *gate);

// Returns once the gate is open, or has opened since the call began. It gives up as a lock does.
wg_status wg_gate_wait(struct wg_gate *gate);

// `wg_gate_wait`, with `poll` as for `wg_lock_acquire_polling`.
wg_status wg_gate_wait_polling(struct wg_gate *gate, wg_poll_fn poll, void *user);

// Sets `*open` to whether a thread that came now would pass.
wg_status wg_gate_is_open(const struct wg_gate *gate, bool *open);

// For code that got `WG_GAVE_UP` and cannot pass a status up. On a library thread of a failed
// world it never returns: the thread is parked for good, counted as stopped, and named in the
// log. On any other thread it returns at once.
void wg_thread_park(void);

// Records statistics from now on, and what the `WG_OBSERVE_...` bits of `detail` add. It is
// refused during a run. A World that records nothing answers the next six functions with
// `WG_WRONG_STATE`.
wg_status wg_world_observe(struct wg_world *world, uint32_t detail);

// Reads where the time has gone so far. Pass `sizeof *stats`.
wg_status wg_world_stats(const struct wg_world *world, struct wg_run_stats *stats, size_t size);

// Reads one worker's part in that. Pass `sizeof *stats`.
wg_status wg_world_worker_stats(const struct wg_world *world,
                                uint32_t worker,
                                struct wg_worker_stats *stats,
                                size_t size);

// Writes up to `capacity` of the eight slowest steps, slowest first, and sets `*count` to how
// many it wrote.
wg_status wg_world_slowest_steps(const struct wg_world *world,
                                 struct wg_slow_step *steps,
                                 size_t capacity,
                                 size_t *count);

// Sets `*text` to one screen that says what has limited the runs. It is valid until this thread's
// next call of this function.
wg_status wg_world_report(const struct wg_world *world, const char **text);

// Writes the timeline so far, as Chrome trace JSON.
wg_status wg_world_write_timeline(const struct wg_world *world, const char *path);

// Writes the replay so far, as one HTML page.
wg_status wg_world_write_replay(const struct wg_world *world, const char *path);

// Begins a span of the timeline and the report. `*start` becomes 0 if nothing is recorded, and
// `wg_span_end` may then be left out. A null `world` is the one whose callback is running.
wg_status wg_span_begin(const struct wg_world *world, uint64_t *start);

// Ends a span and names it, on the thread and with the `world` that began it.
wg_status wg_span_end(const struct wg_world *world, const char *name, uint64_t start);

// Starts the workers, and sets `*world` to a handle that the caller must destroy. A null `config`
// means the defaults.
wg_status wg_world_create(const struct wg_world_config *config, struct wg_world **world);

// Shuts down the World's cell spaces and joins its workers, but keeps the handle, so that the
// failures can still be read. It is refused during a run.
wg_status wg_world_close(struct wg_world *world);

// Closes the World and ends the handle. It is refused during a run. Null is ignored.
wg_status wg_world_destroy(struct wg_world *world);

// Calls `init` once on every worker's own thread, and waits for all. The clock stays.
wg_status wg_world_init_workers(struct wg_world *world, wg_worker_fn init, void *user);

// Repeats the step and the serial phase until the run ends, is stopped or fails. After a failure
// all workers have stopped, and the status is that of the first failure. `outcome` may be null.
wg_status wg_world_run(struct wg_world *world, const struct wg_run *run, wg_outcome *outcome);

// One step and its serial phase. They run even if a stop has been requested, and the outcome is
// then `WG_STOPPED`. `outcome` may be null.
wg_status wg_world_step(struct wg_world *world, const struct wg_run *run, wg_outcome *outcome);

// As `wg_world_step`, with a closure for the step. `serial` gets `user`, and may be null.
wg_status wg_world_step_closure(struct wg_world *world,
                                const struct wg_closure *step,
                                wg_serial_fn serial,
                                void *user,
                                wg_outcome *outcome);

// Calls `body` once on every worker, all at the same time, and waits for all. The clock stays, and
// no cell space ticks. It can be called between runs or in the serial phase. Between runs, a
// failure of `body` ends this call alone, and the World can go on.
wg_status wg_world_for_each_worker(struct wg_world *world, wg_worker_fn body, void *user);

// As `wg_world_for_each_worker`, with a closure.
wg_status wg_world_for_each_worker_closure(struct wg_world *world, const struct wg_closure *body);

// In a step or in `wg_world_for_each_worker`: waits until every worker has called it, and then
// sees what each wrote before. A failure ends the wait at once with `WG_GAVE_UP`, which the
// callback should return. It is a failure too if a worker returns while others wait.
wg_status wg_world_barrier(const struct wg_world *world);

// Calls `body` on ranges that cover 0 to `count` once, and waits for all. It can be called
// between runs or in the serial phase. Inside a step or another loop it runs on the calling
// worker alone. Items must not wait for each other: a short loop stays on one thread. Between
// runs, a failure of `body` ends this call alone, and the World can go on.
wg_status wg_world_parallel_for(struct wg_world *world, size_t count, wg_range_fn body, void *user);

// Ends the current run, or else the next, before its next step. Any thread may call it, and so
// may a signal handler; for that reason it leaves the last error alone.
wg_status wg_world_request_stop(const struct wg_world *world);

// Between runs: withdraws a request to stop, unless other ranks have already agreed to it.
wg_status wg_world_cancel_stop(const struct wg_world *world);

// Sets `*word` to the address of a word that is 1 exactly while a run is under way and has
// neither failed nor been asked to stop. Read it atomically, until the World is destroyed.
wg_status wg_world_running_word(const struct wg_world *world, const uint32_t **word);

// Sets `*running` to whether a run is under way and has neither failed nor been asked to stop.
wg_status wg_world_is_running(const struct wg_world *world, bool *running);

// Sets `*threads` to the number of workers.
wg_status wg_world_threads(const struct wg_world *world, uint32_t *threads);

// Sets `*revision` to the clock, which starts at (0, 0).
wg_status wg_world_revision(const struct wg_world *world, struct wg_revision *revision);

// Fills `*config` with the defaults. Pass `sizeof *config`.
wg_status wg_world_config_init(struct wg_world_config *config, size_t size);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* WORLDGATE_H */


// NOLINTEND(bugprone-macro-parentheses)

#include "worldgate/lock_inline.h"
