! The C interface, name for name. Every pointer is a c_ptr. worldgate.h describes each name.
! Generated from worldgate.h by `make header`: do not edit.
module worldgate_c
    use, intrinsic :: iso_c_binding
    implicit none

    integer(c_int32_t), parameter :: WG_LANES_F32 = 16

    integer(c_int32_t), parameter :: WG_LANES_F64 = 8

    integer(c_int32_t), parameter :: WG_TARGET_KEY = 0

    integer(c_int32_t), parameter :: WG_TARGET_ENTITY = 1

    integer(c_int32_t), parameter :: WG_LAYER_NEAREST_BEYOND = 1

    integer(c_int32_t), parameter :: WG_LAYER_LISTS_EMPTY_SITES = 2

    integer(c_int32_t), parameter :: WG_READ_SITE = 0

    integer(c_int32_t), parameter :: WG_READ_INTERPOLATED = 1

    integer(c_int32_t), parameter :: WG_READ_SQUARE = 2

    integer(c_int32_t), parameter :: WG_READ_CROSS = 3

    integer(c_int32_t), parameter :: WG_READ_SQUARE_SUM = 4

    integer(c_int32_t), parameter :: WG_READ_CROSS_SUM = 5

    integer(c_int32_t), parameter :: WG_DEPOSIT_SET = 0

    integer(c_int32_t), parameter :: WG_DEPOSIT_ADD = 1

    integer(c_int32_t), parameter :: WG_DEPOSIT_MIN = 2

    integer(c_int32_t), parameter :: WG_DEPOSIT_MAX = 3

    integer(c_int32_t), parameter :: WG_LINKS_ONE_WAY = 0

    integer(c_int32_t), parameter :: WG_LINKS_TWO_WAY = 1

    integer(c_int32_t), parameter :: WG_LINKS_OF_CONTACT = 2

    integer(c_int32_t), parameter :: WG_LINK_REVERSED = 1

    integer(c_int32_t), parameter :: WG_LINK_DAUGHTERS = 2

    integer(c_int32_t), parameter :: WG_LANES = 8

    integer(c_int32_t), parameter :: WG_DISABLE_ASYNC_CELLS = 1

    integer(c_int32_t), parameter :: WG_DISABLE_ASYNC_NEW_AREA_CELLS = 2

    integer(c_int32_t), parameter :: WG_DISABLE_CELL_RESIZE_OR_ALLOCATE = 4

    integer(c_int32_t), parameter :: WG_ALLOW_STRAYS = 8

    integer(c_int32_t), parameter :: WG_SIMD_BASELINE = 0

    integer(c_int32_t), parameter :: WG_SIMD_AVX2 = 1

    integer(c_int32_t), parameter :: WG_SIMD_AVX512 = 2

    integer(c_int32_t), parameter :: WG_WITHIN_RADIUS = 0

    integer(c_int32_t), parameter :: WG_WITHIN_REACH = 1

    integer(c_int32_t), parameter :: WG_TOUCHING = 2

    integer(c_int32_t), parameter :: WG_NEAREST = 3

    integer(c_int32_t), parameter :: WG_FRESH_NEIGHBOURS = 1

    integer(c_int32_t), parameter :: WG_REPEAT_TIMES = 0

    integer(c_int32_t), parameter :: WG_REPEAT_UNTIL_ZERO = 1

    integer(c_int32_t), parameter :: WG_REPEAT_ROUNDS = 2

    integer(c_int32_t), parameter :: WG_ASKS_FOR_COLUMNS = 1

    integer(c_int32_t), parameter :: WG_NO_POSITIONS = 2

    integer(c_int32_t), parameter :: WG_TO_ENTITY = 0

    integer(c_int32_t), parameter :: WG_TO_BALL = 1

    integer(c_int32_t), parameter :: WG_TO_BOX = 2

    integer(c_int32_t), parameter :: WG_PART_ZERO_IS_A_SEED = 1

    integer(c_int32_t), parameter :: WG_PART_CHECKS_MESSAGES = 2

    integer(c_int32_t), parameter :: WG_TYPE_DIVISIBLE = 1

    integer(c_int32_t), parameter :: WG_TYPE_NOT_PLAIN = 2

    integer(c_int32_t), parameter :: WG_TYPE_PARALLEL_LIFECYCLE = 4

    integer(c_int32_t), parameter :: WG_MAX_OBJECT_TURNS = 64

    integer(c_int32_t), parameter :: WG_OBJECT_HEADER_SIZE = 16

    integer(c_int64_t), parameter :: WG_SLEEP = 9223372036854775807_c_int64_t

    integer(c_int64_t), parameter :: WG_FREE = 9223372036854775806_c_int64_t

    integer(c_int32_t), parameter :: WG_ORIGIN_SERIAL = -1

    integer(c_int32_t), parameter :: WG_ORIGIN_BACKGROUND = -2

    integer(c_int32_t), parameter :: WG_ORIGIN_OUTSIDE = -3

    integer(c_int32_t), parameter :: WG_PAYLOAD_CPP = 1

    integer(c_int32_t), parameter :: WG_PAYLOAD_SHARE = 2

    integer(c_int32_t), parameter :: WG_PAYLOAD_USER = 256

    integer(c_int32_t), parameter :: WG_DISTRIBUTION_INTEGER = 1

    integer(c_int32_t), parameter :: WG_DISTRIBUTION_NORMAL = 2

    integer(c_int32_t), parameter :: WG_DISTRIBUTION_EXPONENTIAL = 3

    integer(c_int32_t), parameter :: WG_DISTRIBUTION_POISSON = 4

    integer(c_int32_t), parameter :: WG_DISTRIBUTION_CHOICE = 5

    integer(c_int32_t), parameter :: WG_TABLE_ENTITIES = 0

    integer(c_int32_t), parameter :: WG_TABLE_LINKS = 1

    integer(c_int32_t), parameter :: WG_TABLE_SITES = 2

    integer(c_int32_t), parameter :: WG_TABLE_TOTALS = 3

    integer(c_int32_t), parameter :: WG_OBSERVE_TIMELINE = 1

    integer(c_int32_t), parameter :: WG_OBSERVE_REPLAY = 2

    integer(c_int32_t), parameter :: WG_WORLD_PIN = 1

    integer(c_int32_t), parameter :: WG_WORLD_OWN_DRIVER = 2

    integer(c_int32_t), parameter :: WG_LOG_WARNING = 1

    integer(c_int32_t), parameter :: WG_LOG_INFO = 2

    integer(c_int32_t), parameter :: WG_U8 = 0

    integer(c_int32_t), parameter :: WG_I8 = 1

    integer(c_int32_t), parameter :: WG_U16 = 2

    integer(c_int32_t), parameter :: WG_I16 = 3

    integer(c_int32_t), parameter :: WG_U32 = 4

    integer(c_int32_t), parameter :: WG_I32 = 5

    integer(c_int32_t), parameter :: WG_U64 = 6

    integer(c_int32_t), parameter :: WG_I64 = 7

    integer(c_int32_t), parameter :: WG_F32 = 8

    integer(c_int32_t), parameter :: WG_F64 = 9

    integer(c_int32_t), parameter :: WG_OBJECT = 10

    integer(c_int32_t), parameter :: WG_OK = 0

    integer(c_int32_t), parameter :: WG_FAILED = 1

    integer(c_int32_t), parameter :: WG_INVALID_ARGUMENT = 2

    integer(c_int32_t), parameter :: WG_WRONG_STATE = 3

    integer(c_int32_t), parameter :: WG_OUT_OF_RESOURCES = 4

    integer(c_int32_t), parameter :: WG_GAVE_UP = 5

    integer(c_int32_t), parameter :: WG_BUSY = 6

    integer(c_int32_t), parameter :: WG_NOT_FOUND = 7

    integer(c_int32_t), parameter :: WG_POOL_EXHAUSTED = 8

    integer(c_int32_t), parameter :: WG_BAD_POSITION = 9

    integer(c_int32_t), parameter :: WG_CHECK_FAILED = 10

    integer(c_int32_t), parameter :: WG_INTERNAL_ERROR = 11

    integer(c_int32_t), parameter :: WG_NOT_NEEDED = 20

    integer(c_int32_t), parameter :: WG_IO_ERROR = 21

    integer(c_int32_t), parameter :: WG_BAD_CHECKPOINT = 22

    integer(c_int32_t), parameter :: WG_FINISHED = 0

    integer(c_int32_t), parameter :: WG_STOPPED = 1

    integer(c_int32_t), parameter :: WG_STEPPED = 2

    type, bind(c) :: wg_cell_info
        real(c_double) :: min(3) = 0
        real(c_double) :: max(3) = 0
        integer(c_int64_t) :: depth = 0
        integer(c_int64_t) :: requested_tick = 0
        type(c_ptr) :: space = c_null_ptr
    end type

    type, bind(c) :: wg_live_cell
        type(wg_cell_info) :: info = wg_cell_info()
        integer(c_size_t) :: entities = 0
        real(c_double) :: load = 0
    end type

    type, bind(c) :: wg_address
        integer(c_int32_t) :: kind = 0
        integer(c_int64_t) :: id = 0
        real(c_double) :: point(3) = 0
        real(c_double) :: corner(3) = 0
        real(c_double) :: radius = 0
    end type

    type, bind(c) :: wg_total
        real(c_double) :: sum = 0
        real(c_double) :: min = 0
        real(c_double) :: max = 0
        integer(c_int64_t) :: count = 0
    end type

    type, bind(c) :: wg_cell_stats
        integer(c_int64_t) :: ticks = 0
        integer(c_int64_t) :: entities = 0
        integer(c_int64_t) :: strays = 0
        integer(c_int64_t) :: handovers = 0
        integer(c_int64_t) :: peak_cells = 0
        integer(c_int64_t) :: splits = 0
        integer(c_int64_t) :: merges = 0
        integer(c_int64_t) :: forced_merges = 0
        integer(c_int64_t) :: new_areas = 0
        integer(c_int64_t) :: releases = 0
        integer(c_int64_t) :: discarded = 0
        integer(c_int64_t) :: waiting_changes = 0
        integer(c_int64_t) :: starved_ticks = 0
        integer(c_int64_t) :: initialised = 0
        integer(c_int64_t) :: deinitialised = 0
        integer(c_int64_t) :: workers = 0
        integer(c_int64_t) :: standby = 0
        integer(c_int64_t) :: spawning = 0
        integer(c_int64_t) :: initialising = 0
        integer(c_int64_t) :: live = 0
        integer(c_int64_t) :: deinitialising = 0
        integer(c_int64_t) :: rebuilds = 0
        integer(c_int64_t) :: messages_delivered = 0
        integer(c_int64_t) :: messages_undelivered = 0
        real(c_double) :: last_tick_seconds = 0
        real(c_double) :: longest_tick_seconds = 0
        real(c_double) :: total_tick_seconds = 0
        integer(c_int64_t) :: ranks = 0
        integer(c_int64_t) :: moves = 0
        integer(c_int64_t) :: bytes_sent = 0
        integer(c_int64_t) :: pieces_sent = 0
        integer(c_int64_t) :: paused_ticks = 0
        integer(c_int64_t) :: look_aheads = 0
        integer(c_int64_t) :: spare_areas = 0
    end type

    type, bind(c) :: wg_message
        integer(c_int32_t) :: row = 0
        integer(c_int32_t) :: from_host = 0
        integer(c_int64_t) :: source = 0
        type(c_ptr) :: data = c_null_ptr
        integer(c_size_t) :: size = 0
    end type

    type, bind(c) :: wg_cell
        type(wg_cell_info) :: info = wg_cell_info()
        integer(c_int64_t) :: tick = 0
        integer(c_int64_t) :: iterations = 0
        real(c_double) :: radius = 0
        integer(c_int32_t) :: dimensions = 0
        integer(c_int32_t) :: simd = 0
        integer(c_size_t) :: count = 0
        type(c_ptr) :: ids = c_null_ptr
        type(c_ptr) :: position(3) = c_null_ptr
        integer(c_size_t) :: field_count = 0
        type(c_ptr) :: fields = c_null_ptr
        type(c_ptr) :: slots = c_null_ptr
        integer(c_size_t) :: ghost_count = 0
        type(c_ptr) :: ghost_ids = c_null_ptr
        type(c_ptr) :: ghost_position(3) = c_null_ptr
        type(c_ptr) :: ghost_fields = c_null_ptr
        integer(c_size_t) :: message_count = 0
        type(c_ptr) :: messages = c_null_ptr
        integer(c_int32_t) :: kind = 0
        integer(c_int32_t) :: pass = 0
        integer(c_int64_t) :: turn = 0
    end type

    type, bind(c) :: wg_random
        integer(c_int64_t) :: state(2) = 0
    end type

    type, bind(c) :: wg_distribution
        integer(c_int32_t) :: kind = 0
        integer(c_int32_t) :: per_row = 0
        integer(c_size_t) :: parameter_count = 0
        type(c_ptr) :: parameters = c_null_ptr
    end type

    type, bind(c) :: wg_payload
        integer(c_int32_t) :: kind = 0
        type(c_ptr) :: object = c_null_ptr
        type(c_funptr) :: destroy = c_null_funptr
    end type

    type, bind(c) :: wg_pairs_f32
        real(c_float) :: offset(WG_LANES_F32, 3) = 0
        real(c_float) :: squared_distance(WG_LANES_F32) = 0
    end type

    type, bind(c) :: wg_bundle_f32
        type(c_ptr) :: pairs = c_null_ptr
        type(c_ptr) :: slots = c_null_ptr
        integer(c_size_t) :: entries = 0
        integer(c_size_t) :: count = 0
        real(c_float) :: limit = 0
    end type

    type, bind(c) :: wg_pairs_f64
        real(c_double) :: offset(WG_LANES_F64, 3) = 0
        real(c_double) :: squared_distance(WG_LANES_F64) = 0
    end type

    type, bind(c) :: wg_bundle_f64
        type(c_ptr) :: pairs = c_null_ptr
        type(c_ptr) :: slots = c_null_ptr
        integer(c_size_t) :: entries = 0
        integer(c_size_t) :: count = 0
        real(c_double) :: limit = 0
    end type

    type, bind(c) :: wg_target
        integer(c_int64_t) :: key = 0
        integer(c_int32_t) :: target_type = 0
        integer(c_int32_t) :: capacity = 0
    end type

    type, bind(c) :: wg_claim_outcome
        integer(c_int64_t) :: key = 0
        integer(c_int32_t) :: row = 0
        integer(c_int16_t) :: target_type = 0
        integer(c_int16_t) :: won = 0
    end type

    type, bind(c) :: wg_claimant
        integer(c_int64_t) :: id = 0
        integer(c_int32_t) :: row = 0
        integer(c_int32_t) :: capacity = 0
    end type

    type, bind(c) :: wg_claim_outcomes
        integer(c_size_t) :: outcome_count = 0
        type(c_ptr) :: outcomes = c_null_ptr
        integer(c_size_t) :: claimant_count = 0
        type(c_ptr) :: claimants = c_null_ptr
    end type

    type, bind(c) :: wg_layer_view
        type(c_ptr) :: values = c_null_ptr
        integer(c_int64_t) :: low(3) = 0
        integer(c_size_t) :: size(3) = 0
        integer(c_size_t) :: strides(3) = 0
    end type

    type, bind(c) :: wg_places
        integer(c_size_t) :: count = 0
        type(c_ptr) :: rows = c_null_ptr
        type(c_ptr) :: points = c_null_ptr
    end type

    type, bind(c) :: wg_slots
        type(c_ptr) :: slots = c_null_ptr
        integer(c_size_t) :: count = 0
    end type

    type, bind(c) :: wg_tile
        integer(c_int64_t) :: tick = 0
        integer(c_int64_t) :: turn = 0
        integer(c_int32_t) :: pass = 0
        integer(c_int32_t) :: simd = 0
        integer(c_int64_t) :: low(3) = 0
        integer(c_size_t) :: size(3) = 0
        integer(c_size_t) :: strides(3) = 0
        integer(c_size_t) :: layer_count = 0
        type(c_ptr) :: old_values = c_null_ptr
        type(c_ptr) :: new_values = c_null_ptr
    end type

    type, bind(c) :: wg_links
        integer(c_size_t) :: count = 0
        type(c_ptr) :: starts = c_null_ptr
        type(c_ptr) :: slots = c_null_ptr
        integer(c_size_t) :: partner_count = 0
        type(c_ptr) :: partner_ids = c_null_ptr
        type(c_ptr) :: partner_kinds = c_null_ptr
        type(c_ptr) :: partner_position(3) = c_null_ptr
    end type

    type, bind(c) :: wg_block
        real(c_double) :: position(WG_LANES, 3) = 0
        integer(c_int32_t) :: slots(WG_LANES) = 0
        integer(c_size_t) :: first = 0
        integer(c_size_t) :: count = 0
        type(wg_slots) :: candidates = wg_slots()
    end type

    type, bind(c) :: wg_transport
        integer(c_size_t) :: size = 0
        type(c_ptr) :: user = c_null_ptr
        integer(c_int32_t) :: rank = 0
        integer(c_int32_t) :: ranks = 0
        integer(c_int32_t) :: max_ranks = 0
        integer(c_int32_t) :: is_recruit = 0
        integer(c_size_t) :: piece_bytes = 0
        type(c_funptr) :: send = c_null_funptr
        type(c_funptr) :: probe = c_null_funptr
        type(c_funptr) :: receive = c_null_funptr
        type(c_funptr) :: test = c_null_funptr
        type(c_funptr) :: recruit = c_null_funptr
        type(c_funptr) :: admit = c_null_funptr
        type(c_funptr) :: release = c_null_funptr
    end type

    type, bind(c) :: wg_octree_params
        integer(c_size_t) :: size = 0
        integer(c_int32_t) :: dimensions = 0
        integer(c_int32_t) :: max_depth = 0
        real(c_double) :: radius = 0
        real(c_double) :: skin = 0
        real(c_double) :: cell_size = 0
        real(c_double) :: period(3) = 0
        real(c_double) :: split_at = 0
        real(c_double) :: merge_at = 0
        real(c_double) :: available_worker_target_ratio = 0
        integer(c_int32_t) :: worker_pool_max_refill = 0
        integer(c_int32_t) :: max_workers = 0
        integer(c_int64_t) :: flags = 0
        integer(c_int64_t) :: handover_after_ticks = 0
        real(c_double) :: tick_seconds = 0
        integer(c_int64_t) :: seed = 0
        integer(c_int32_t) :: init_threads = 0
        integer(c_int32_t) :: simd = 0
        integer(c_int64_t) :: checking = 0
        real(c_double) :: query_reach = 0
        type(c_ptr) :: transport = c_null_ptr
    end type

    type, bind(c) :: wg_query
        integer(c_int32_t) :: kind = 0
        integer(c_int32_t) :: rule = 0
        integer(c_size_t) :: count = 0
        real(c_double) :: within = 0
    end type

    type, bind(c) :: wg_field
        type(c_ptr) :: name = c_null_ptr
        integer(c_int32_t) :: scalar = 0
        integer(c_int32_t) :: count = 0
        integer(c_int32_t) :: shared = 0
    end type

    abstract interface
        function wg_cell_info_fn(user, state, info) bind(c)
            import
            type(c_ptr), value :: user
            type(c_ptr), value :: state
            type(c_ptr), value :: info
            integer(c_int32_t) :: wg_cell_info_fn
        end function
    end interface

    abstract interface
        function wg_cell_tick_fn(user, state, cell) bind(c)
            import
            type(c_ptr), value :: user
            type(c_ptr), value :: state
            type(c_ptr), value :: cell
            integer(c_int32_t) :: wg_cell_tick_fn
        end function
    end interface

    type, bind(c) :: wg_cell_callbacks
        integer(c_size_t) :: size = 0
        type(c_ptr) :: user = c_null_ptr
        type(c_funptr) :: create_state = c_null_funptr
        type(c_funptr) :: destroy_state = c_null_funptr
        type(c_funptr) :: initialise_cell = c_null_funptr
        type(c_funptr) :: activate_cell = c_null_funptr
        type(c_funptr) :: cell_tick = c_null_funptr
        type(c_funptr) :: estimate_load = c_null_funptr
        type(c_funptr) :: deinitialise_cell = c_null_funptr
        type(c_funptr) :: after_tick = c_null_funptr
    end type

    type, bind(c) :: wg_kind
        type(c_ptr) :: name = c_null_ptr
        type(c_ptr) :: fields = c_null_ptr
        integer(c_size_t) :: field_count = 0
        real(c_double) :: max_reach = 0
        integer(c_int32_t) :: reach_field = 0
    end type

    abstract interface
        function wg_tile_tick_fn(user, tile) bind(c)
            import
            type(c_ptr), value :: user
            type(c_ptr), value :: tile
            integer(c_int32_t) :: wg_tile_tick_fn
        end function
    end interface

    type, bind(c) :: wg_pass
        type(c_ptr) :: name = c_null_ptr
        type(c_funptr) :: cell_tick = c_null_funptr
        integer(c_int64_t) :: kinds = 0
        integer(c_int64_t) :: flags = 0
        type(c_funptr) :: tile_tick = c_null_funptr
        integer(c_int64_t) :: layers = 0
    end type

    type, bind(c) :: wg_group
        integer(c_int32_t) :: first_pass = 0
        integer(c_int32_t) :: pass_count = 0
        integer(c_int32_t) :: repeat = 0
        integer(c_int32_t) :: total = 0
        integer(c_int64_t) :: turns = 0
    end type

    abstract interface
        function wg_save_fn(user, data, bytes, capacity, size) bind(c)
            import
            type(c_ptr), value :: user
            type(c_ptr), value :: data
            type(c_ptr), value :: bytes
            integer(c_size_t), value :: capacity
            type(c_ptr), value :: size
            integer(c_int32_t) :: wg_save_fn
        end function
    end interface

    type, bind(c) :: wg_object_field
        integer(c_int32_t) :: field = 0
        type(c_ptr) :: user = c_null_ptr
        type(c_funptr) :: destroy = c_null_funptr
        type(c_funptr) :: save = c_null_funptr
        type(c_funptr) :: load = c_null_funptr
        type(c_funptr) :: copy = c_null_funptr
    end type

    type, bind(c) :: wg_layer
        type(c_ptr) :: name = c_null_ptr
        integer(c_int32_t) :: scalar = 0
        integer(c_int32_t) :: flags = 0
        real(c_double) :: beyond = 0
        integer(c_int64_t) :: counted_kinds = 0
    end type

    type, bind(c) :: wg_grid
        integer(c_size_t) :: sites(3) = 0
        real(c_double) :: spacing = 0
        real(c_double) :: origin(3) = 0
        integer(c_size_t) :: reach = 0
        type(c_ptr) :: layers = c_null_ptr
        integer(c_size_t) :: layer_count = 0
    end type

    type, bind(c) :: wg_link_type
        type(c_ptr) :: name = c_null_ptr
        type(c_ptr) :: fields = c_null_ptr
        integer(c_size_t) :: field_count = 0
        integer(c_int32_t) :: linking = 0
        integer(c_int32_t) :: kinds(2) = 0
    end type

    type, bind(c) :: wg_record_type
        type(c_ptr) :: name = c_null_ptr
        integer(c_size_t) :: size = 0
    end type

    type, bind(c) :: wg_schema
        integer(c_size_t) :: size = 0
        type(c_ptr) :: fields = c_null_ptr
        integer(c_size_t) :: field_count = 0
        type(c_ptr) :: kinds = c_null_ptr
        integer(c_size_t) :: kind_count = 0
        type(c_ptr) :: passes = c_null_ptr
        integer(c_size_t) :: pass_count = 0
        type(c_ptr) :: groups = c_null_ptr
        integer(c_size_t) :: group_count = 0
        type(c_ptr) :: objects = c_null_ptr
        integer(c_size_t) :: object_count = 0
        integer(c_int64_t) :: flags = 0
        type(c_ptr) :: grid = c_null_ptr
        type(c_ptr) :: link_types = c_null_ptr
        integer(c_size_t) :: link_type_count = 0
        type(c_ptr) :: total_names = c_null_ptr
        integer(c_size_t) :: total_name_count = 0
        type(c_ptr) :: record_types = c_null_ptr
        integer(c_size_t) :: record_type_count = 0
    end type

    type, bind(c) :: wg_part
        type(c_ptr) :: space = c_null_ptr
        type(c_ptr) :: events = c_null_ptr
        integer(c_int32_t) :: flags = 0
    end type

    type, bind(c) :: wg_revision
        integer(c_int64_t) :: iteration = 0
        integer(c_int64_t) :: sub_iteration = 0
    end type

    type, bind(c) :: wg_birth
        integer(c_int32_t) :: agent_type = 0
        integer(c_int32_t) :: callback = 0
        type(wg_revision) :: first = wg_revision()
        type(c_ptr) :: argument = c_null_ptr
        integer(c_size_t) :: argument_size = 0
    end type

    type, bind(c) :: wg_agent_info
        integer(c_int32_t) :: agent_type = 0
        integer(c_int32_t) :: callback = 0
        type(wg_revision) :: next = wg_revision()
        type(c_ptr) :: data = c_null_ptr
    end type

    type, bind(c) :: wg_event
        integer(c_int64_t) :: agent = 0
        integer(c_int32_t) :: index = 0
        integer(c_int32_t) :: callback = 0
        type(wg_revision) :: next = wg_revision()
    end type

    type, bind(c) :: wg_batch
        type(wg_revision) :: now = wg_revision()
        type(c_ptr) :: events = c_null_ptr
        integer(c_size_t) :: count = 0
        type(c_ptr) :: data = c_null_ptr
        integer(c_size_t) :: stride = 0
        integer(c_int32_t) :: worker = 0
        type(c_ptr) :: engine = c_null_ptr
    end type

    abstract interface
        function wg_event_fn(user, batch, event, data) bind(c)
            import
            type(c_ptr), value :: user
            type(c_ptr), value :: batch
            type(c_ptr), value :: event
            type(c_ptr), value :: data
            integer(c_int32_t) :: wg_event_fn
        end function
    end interface

    abstract interface
        function wg_batch_fn(user, batch) bind(c)
            import
            type(c_ptr), value :: user
            type(c_ptr), value :: batch
            integer(c_int32_t) :: wg_batch_fn
        end function
    end interface

    abstract interface
        function wg_receive_fn(user, batch, event, data, from, message) bind(c)
            import
            type(c_ptr), value :: user
            type(c_ptr), value :: batch
            type(c_ptr), value :: event
            type(c_ptr), value :: data
            integer(c_int64_t), value :: from
            type(c_ptr), value :: message
            integer(c_int32_t) :: wg_receive_fn
        end function
    end interface

    abstract interface
        function wg_construct_fn(user, data, agent, argument) bind(c)
            import
            type(c_ptr), value :: user
            type(c_ptr), value :: data
            integer(c_int64_t), value :: agent
            type(c_ptr), value :: argument
            integer(c_int32_t) :: wg_construct_fn
        end function
    end interface

    abstract interface
        subroutine wg_destroy_fn(user, data) bind(c)
            import
            type(c_ptr), value :: user
            type(c_ptr), value :: data
        end subroutine
    end interface

    abstract interface
        function wg_load_fn(user, data, agent, bytes, size) bind(c)
            import
            type(c_ptr), value :: user
            type(c_ptr), value :: data
            integer(c_int64_t), value :: agent
            type(c_ptr), value :: bytes
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_load_fn
        end function
    end interface

    type, bind(c) :: wg_agent_type
        integer(c_size_t) :: size = 0
        type(c_ptr) :: name = c_null_ptr
        integer(c_size_t) :: data_size = 0
        integer(c_size_t) :: data_align = 0
        type(c_ptr) :: user = c_null_ptr
        type(c_ptr) :: callbacks = c_null_ptr
        integer(c_int32_t) :: callback_count = 0
        integer(c_int32_t) :: flags = 0
        type(c_funptr) :: batch = c_null_funptr
        type(c_funptr) :: receive = c_null_funptr
        integer(c_size_t) :: message_size = 0
        type(c_funptr) :: construct = c_null_funptr
        type(c_funptr) :: destroy = c_null_funptr
        type(c_funptr) :: save = c_null_funptr
        type(c_funptr) :: load = c_null_funptr
        type(c_ptr) :: message_type = c_null_ptr
    end type

    type, bind(c) :: wg_events_counts
        integer(c_size_t) :: size = 0
        integer(c_int64_t) :: agents = 0
        integer(c_int64_t) :: revisions = 0
        integer(c_int64_t) :: events = 0
        integer(c_int64_t) :: messages = 0
        integer(c_int64_t) :: bytes = 0
    end type

    abstract interface
        function wg_revision_fn(user, revision) bind(c)
            import
            type(c_ptr), value :: user
            type(wg_revision), value :: revision
            integer(c_int32_t) :: wg_revision_fn
        end function
    end interface

    abstract interface
        subroutine wg_object_event_fn() bind(c)
            import
        end subroutine
    end interface

    type, bind(c) :: wg_object_turns
        integer(c_size_t) :: count = 0
        type(c_ptr) :: objects = c_null_ptr
        type(c_ptr) :: upcoming = c_null_ptr
        type(c_ptr) :: events = c_null_ptr
        type(c_ptr) :: answers = c_null_ptr
        type(c_ptr) :: current = c_null_ptr
    end type

    abstract interface
        function wg_object_run_fn(user, turns) bind(c)
            import
            type(c_ptr), value :: user
            type(c_ptr), value :: turns
            integer(c_int32_t) :: wg_object_run_fn
        end function
    end interface

    abstract interface
        function wg_object_destroy_fn(user, object) bind(c)
            import
            type(c_ptr), value :: user
            type(c_ptr), value :: object
            integer(c_int32_t) :: wg_object_destroy_fn
        end function
    end interface

    abstract interface
        subroutine wg_object_forget_fn(user, object, id) bind(c)
            import
            type(c_ptr), value :: user
            type(c_ptr), value :: object
            integer(c_int32_t), value :: id
        end subroutine
    end interface

    type, bind(c) :: wg_object_type
        integer(c_size_t) :: size = 0
        type(c_ptr) :: name = c_null_ptr
        integer(c_size_t) :: data_size = 0
        integer(c_size_t) :: data_align = 0
        type(c_ptr) :: user = c_null_ptr
        type(c_funptr) :: destroy = c_null_funptr
        type(c_funptr) :: forget = c_null_funptr
    end type

    type, bind(c) :: wg_failure
        integer(c_int32_t) :: status = 0
        integer(c_int32_t) :: origin = 0
        type(wg_revision) :: revision = wg_revision()
        type(wg_payload) :: payload = wg_payload()
        type(c_ptr) :: message = c_null_ptr
    end type

    abstract interface
        function wg_layout_run_fn(user, threads) bind(c)
            import
            type(c_ptr), value :: user
            integer(c_int32_t), value :: threads
            integer(c_int32_t) :: wg_layout_run_fn
        end function
    end interface

    type, bind(c) :: wg_checkpoint_contents
        type(wg_revision) :: revision = wg_revision()
        integer(c_size_t) :: space_count = 0
        type(c_ptr) :: user = c_null_ptr
        integer(c_size_t) :: user_size = 0
    end type

    type, bind(c) :: wg_stored_space
        integer(c_int64_t) :: tick = 0
        integer(c_int64_t) :: seed = 0
        real(c_double) :: radius = 0
        real(c_double) :: skin = 0
        real(c_double) :: period(3) = 0
        integer(c_int32_t) :: dimensions = 0
    end type

    type, bind(c) :: wg_selection
        integer(c_int32_t) :: subject = 0
        type(c_ptr) :: name = c_null_ptr
        type(c_ptr) :: fields = c_null_ptr
        integer(c_size_t) :: field_count = 0
    end type

    type, bind(c) :: wg_column
        type(c_ptr) :: name = c_null_ptr
        integer(c_int32_t) :: scalar = 0
        integer(c_int32_t) :: is_bool = 0
        integer(c_size_t) :: list_length = 0
        type(c_ptr) :: values = c_null_ptr
        type(c_ptr) :: presence = c_null_ptr
        integer(c_size_t) :: label_count = 0
    end type

    abstract interface
        function wg_poll_fn(user) bind(c)
            import
            type(c_ptr), value :: user
            integer(c_int32_t) :: wg_poll_fn
        end function
    end interface

    type, bind(c) :: wg_gate
        integer(c_int32_t) :: word = 0
    end type

    type, bind(c) :: wg_run_stats
        integer(c_int64_t) :: steps = 0
        integer(c_int64_t) :: loops = 0
        real(c_double) :: run_seconds = 0
        real(c_double) :: step_seconds = 0
        real(c_double) :: loop_seconds = 0
        real(c_double) :: serial_seconds = 0
        real(c_double) :: serial_share = 0
        real(c_double) :: between_runs_seconds = 0
        integer(c_int64_t) :: lock_waits = 0
        real(c_double) :: lock_wait_seconds = 0
        integer(c_int64_t) :: initialisations = 0
        real(c_double) :: initialisation_seconds = 0
        real(c_double) :: longest_initialisation_seconds = 0
        real(c_double) :: cell_wait_seconds = 0
        real(c_double) :: rank_wait_seconds = 0
        real(c_double) :: pacing_seconds = 0
        real(c_double) :: least_loop_seconds = 0
    end type

    type, bind(c) :: wg_worker_stats
        real(c_double) :: busy_seconds = 0
        real(c_double) :: lock_wait_seconds = 0
        real(c_double) :: waiting_seconds = 0
        real(c_double) :: held_up_seconds = 0
    end type

    type, bind(c) :: wg_slow_step
        integer(c_int64_t) :: iteration = 0
        integer(c_int64_t) :: sub_iteration = 0
        real(c_double) :: seconds = 0
        integer(c_int64_t) :: worker = 0
    end type

    abstract interface
        subroutine wg_log_fn(user, level, line) bind(c)
            import
            type(c_ptr), value :: user
            integer(c_int32_t), value :: level
            type(c_ptr), value :: line
        end subroutine
    end interface

    type, bind(c) :: wg_world_config
        integer(c_size_t) :: size = 0
        integer(c_int32_t) :: threads = 0
        integer(c_int32_t) :: cores = 0
        integer(c_int64_t) :: flags = 0
        integer(c_size_t) :: stack_bytes = 0
        real(c_double) :: grace_seconds = 0
        real(c_double) :: stuck_seconds = 0
        type(c_funptr) :: log = c_null_funptr
        type(c_ptr) :: log_user = c_null_ptr
    end type

    abstract interface
        function wg_worker_fn(user, worker) bind(c)
            import
            type(c_ptr), value :: user
            integer(c_int32_t), value :: worker
            integer(c_int32_t) :: wg_worker_fn
        end function
    end interface

    type, bind(c) :: wg_turn
        type(wg_revision) :: next = wg_revision()
        integer(c_int32_t) :: finished = 0
    end type

    abstract interface
        function wg_serial_fn(user, turn) bind(c)
            import
            type(c_ptr), value :: user
            type(c_ptr), value :: turn
            integer(c_int32_t) :: wg_serial_fn
        end function
    end interface

    type, bind(c) :: wg_run
        integer(c_size_t) :: size = 0
        type(c_ptr) :: user = c_null_ptr
        type(c_funptr) :: step = c_null_funptr
        type(c_funptr) :: serial = c_null_funptr
        integer(c_int64_t) :: end_iteration = 0
        type(c_funptr) :: begin = c_null_funptr
    end type

    type, bind(c) :: wg_closure
        type(c_funptr) :: function = c_null_funptr
        type(c_ptr) :: data(3) = c_null_ptr
    end type

    abstract interface
        function wg_range_fn(user, worker, begin, end) bind(c)
            import
            type(c_ptr), value :: user
            integer(c_int32_t), value :: worker
            integer(c_size_t), value :: begin
            integer(c_size_t), value :: end
            integer(c_int32_t) :: wg_range_fn
        end function
    end interface

    interface
        function wg_space_spawn(space, count, ids, positions, fields) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_size_t), value :: count
            type(c_ptr), value :: ids
            type(c_ptr), value :: positions
            type(c_ptr), value :: fields
            integer(c_int32_t) :: wg_space_spawn
        end function
    end interface

    interface
        function wg_space_spawn_fresh(space, count, positions, fields, first_id) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_size_t), value :: count
            type(c_ptr), value :: positions
            type(c_ptr), value :: fields
            type(c_ptr), value :: first_id
            integer(c_int32_t) :: wg_space_spawn_fresh
        end function
    end interface

    interface
        function wg_space_spawn_kind(space, kind, count, ids, positions, fields) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_int32_t), value :: kind
            integer(c_size_t), value :: count
            type(c_ptr), value :: ids
            type(c_ptr), value :: positions
            type(c_ptr), value :: fields
            integer(c_int32_t) :: wg_space_spawn_kind
        end function
    end interface

    interface
        function wg_space_spawn_fresh_kind(space, kind, count, positions, fields, first_id) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_int32_t), value :: kind
            integer(c_size_t), value :: count
            type(c_ptr), value :: positions
            type(c_ptr), value :: fields
            type(c_ptr), value :: first_id
            integer(c_int32_t) :: wg_space_spawn_fresh_kind
        end function
    end interface

    interface
        function wg_space_remove(space, count, ids) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_size_t), value :: count
            type(c_ptr), value :: ids
            integer(c_int32_t) :: wg_space_remove
        end function
    end interface

    interface
        function wg_space_get(space, count, ids, positions, fields) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_size_t), value :: count
            type(c_ptr), value :: ids
            type(c_ptr), value :: positions
            type(c_ptr), value :: fields
            integer(c_int32_t) :: wg_space_get
        end function
    end interface

    interface
        function wg_space_set(space, count, ids, positions, fields) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_size_t), value :: count
            type(c_ptr), value :: ids
            type(c_ptr), value :: positions
            type(c_ptr), value :: fields
            integer(c_int32_t) :: wg_space_set
        end function
    end interface

    interface
        function wg_space_ids(space, ids, capacity, count) bind(c)
            import
            type(c_ptr), value :: space
            type(c_ptr), value :: ids
            integer(c_size_t), value :: capacity
            type(c_ptr), value :: count
            integer(c_int32_t) :: wg_space_ids
        end function
    end interface

    interface
        function wg_space_ids_of_kind(space, kind, ids, capacity, count) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_int32_t), value :: kind
            type(c_ptr), value :: ids
            integer(c_size_t), value :: capacity
            type(c_ptr), value :: count
            integer(c_int32_t) :: wg_space_ids_of_kind
        end function
    end interface

    interface
        function wg_space_kinds_of(space, count, ids, kinds) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_size_t), value :: count
            type(c_ptr), value :: ids
            type(c_ptr), value :: kinds
            integer(c_int32_t) :: wg_space_kinds_of
        end function
    end interface

    interface
        function wg_space_cells(space, cells, capacity, count) bind(c)
            import
            type(c_ptr), value :: space
            type(c_ptr), value :: cells
            integer(c_size_t), value :: capacity
            type(c_ptr), value :: count
            integer(c_int32_t) :: wg_space_cells
        end function
    end interface

    interface
        function wg_space_owner(space, id, info) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_int64_t), value :: id
            type(c_ptr), value :: info
            integer(c_int32_t) :: wg_space_owner
        end function
    end interface

    interface
        function wg_space_send(space, to, data, size) bind(c)
            import
            type(c_ptr), value :: space
            type(c_ptr), value :: to
            type(c_ptr), value :: data
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_space_send
        end function
    end interface

    interface
        function wg_space_total(space, number, total) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_size_t), value :: number
            type(c_ptr), value :: total
            integer(c_int32_t) :: wg_space_total
        end function
    end interface

    interface
        function wg_space_stats(space, stats, size) bind(c)
            import
            type(c_ptr), value :: space
            type(c_ptr), value :: stats
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_space_stats
        end function
    end interface

    interface
        function wg_cell_acting(cell, rows, count) bind(c)
            import
            type(c_ptr), value :: cell
            type(c_ptr), value :: rows
            type(c_ptr), value :: count
            integer(c_int32_t) :: wg_cell_acting
        end function
    end interface

    interface
        function wg_cell_random(cell, row, random) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_size_t), value :: row
            type(c_ptr), value :: random
            integer(c_int32_t) :: wg_cell_random
        end function
    end interface

    interface
        function wg_cell_random_columns(cell, draws, values) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_size_t), value :: draws
            type(c_ptr), value :: values
            integer(c_int32_t) :: wg_cell_random_columns
        end function
    end interface

    interface
        function wg_cell_random_columns_of(cell, stream, draws, values) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_int64_t), value :: stream
            integer(c_size_t), value :: draws
            type(c_ptr), value :: values
            integer(c_int32_t) :: wg_cell_random_columns_of
        end function
    end interface

    interface
        function wg_cell_random_columns_from(cell, stream, distribution, draws, values) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_int64_t), value :: stream
            type(c_ptr), value :: distribution
            integer(c_size_t), value :: draws
            type(c_ptr), value :: values
            integer(c_int32_t) :: wg_cell_random_columns_from
        end function
    end interface

    interface
        function wg_cell_remove(cell, row) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_size_t), value :: row
            integer(c_int32_t) :: wg_cell_remove
        end function
    end interface

    interface
        function wg_cell_spawn(cell, count, parents, positions, fields) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_size_t), value :: count
            type(c_ptr), value :: parents
            type(c_ptr), value :: positions
            type(c_ptr), value :: fields
            integer(c_int32_t) :: wg_cell_spawn
        end function
    end interface

    interface
        function wg_cell_spawn_kind(cell, kind, count, parents, positions, fields) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_int32_t), value :: kind
            integer(c_size_t), value :: count
            type(c_ptr), value :: parents
            type(c_ptr), value :: positions
            type(c_ptr), value :: fields
            integer(c_int32_t) :: wg_cell_spawn_kind
        end function
    end interface

    interface
        function wg_cell_spawn_copies(cell, kind, count, parents, positions, fields) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_int32_t), value :: kind
            integer(c_size_t), value :: count
            type(c_ptr), value :: parents
            type(c_ptr), value :: positions
            type(c_ptr), value :: fields
            integer(c_int32_t) :: wg_cell_spawn_copies
        end function
    end interface

    interface
        function wg_cell_send(cell, row, to, data, size) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_size_t), value :: row
            type(c_ptr), value :: to
            type(c_ptr), value :: data
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_cell_send
        end function
    end interface

    interface
        function wg_cell_add_to_total(cell, number, values, count) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_size_t), value :: number
            type(c_ptr), value :: values
            integer(c_size_t), value :: count
            integer(c_int32_t) :: wg_cell_add_to_total
        end function
    end interface

    interface
        function wg_cell_total(cell, number, total) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_size_t), value :: number
            type(c_ptr), value :: total
            integer(c_int32_t) :: wg_cell_total
        end function
    end interface

    interface
        function wg_cell_last_total(cell, number, total) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_size_t), value :: number
            type(c_ptr), value :: total
            integer(c_int32_t) :: wg_cell_last_total
        end function
    end interface

    interface
        function wg_cell_share(cell, column, share) bind(c)
            import
            type(c_ptr), value :: cell
            type(c_ptr), value :: column
            type(c_ptr), value :: share
            integer(c_int32_t) :: wg_cell_share
        end function
    end interface

    interface
        function wg_cell_neighbour_lists_of(cell, rows, count, ends, slots, capacity) bind(c)
            import
            type(c_ptr), value :: cell
            type(c_ptr), value :: rows
            type(c_ptr), value :: count
            type(c_ptr), value :: ends
            type(c_ptr), value :: slots
            integer(c_size_t), value :: capacity
            integer(c_int32_t) :: wg_cell_neighbour_lists_of
        end function
    end interface

    interface
        function wg_cell_remove_all(cell, count, rows) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_size_t), value :: count
            type(c_ptr), value :: rows
            integer(c_int32_t) :: wg_cell_remove_all
        end function
    end interface

    interface
        function wg_cell_send_all(cell, count, rows, to, data, size) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_size_t), value :: count
            type(c_ptr), value :: rows
            type(c_ptr), value :: to
            type(c_ptr), value :: data
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_cell_send_all
        end function
    end interface

    interface
        function wg_space_send_all(space, count, to, data, size) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_size_t), value :: count
            type(c_ptr), value :: to
            type(c_ptr), value :: data
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_space_send_all
        end function
    end interface

    interface
        function wg_cell_emit(cell, record_type, count, rows, records, size) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_int32_t), value :: record_type
            integer(c_size_t), value :: count
            type(c_ptr), value :: rows
            type(c_ptr), value :: records
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_cell_emit
        end function
    end interface

    interface
        function wg_cell_bundle_f32(cell, first, bundle) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_size_t), value :: first
            type(c_ptr), value :: bundle
            integer(c_int32_t) :: wg_cell_bundle_f32
        end function
    end interface

    interface
        function wg_cell_bundle_f64(cell, first, bundle) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_size_t), value :: first
            type(c_ptr), value :: bundle
            integer(c_int32_t) :: wg_cell_bundle_f64
        end function
    end interface

    interface
        function wg_cell_claim(cell, row, target_type, key, priority, capacity) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_size_t), value :: row
            integer(c_int32_t), value :: target_type
            integer(c_int64_t), value :: key
            real(c_double), value :: priority
            integer(c_int32_t), value :: capacity
            integer(c_int32_t) :: wg_cell_claim
        end function
    end interface

    interface
        function wg_cell_claim_all(cell, count, rows, target_type, keys, priorities, &
                capacities) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_size_t), value :: count
            type(c_ptr), value :: rows
            integer(c_int32_t), value :: target_type
            type(c_ptr), value :: keys
            type(c_ptr), value :: priorities
            type(c_ptr), value :: capacities
            integer(c_int32_t) :: wg_cell_claim_all
        end function
    end interface

    interface
        function wg_cell_claim_together(cell, count, rows, targets_per_claim, targets, priorities) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_size_t), value :: count
            type(c_ptr), value :: rows
            integer(c_size_t), value :: targets_per_claim
            type(c_ptr), value :: targets
            type(c_ptr), value :: priorities
            integer(c_int32_t) :: wg_cell_claim_together
        end function
    end interface

    interface
        function wg_cell_outcomes(cell, outcomes) bind(c)
            import
            type(c_ptr), value :: cell
            type(c_ptr), value :: outcomes
            integer(c_int32_t) :: wg_cell_outcomes
        end function
    end interface

    interface
        function wg_cell_won(cell, column) bind(c)
            import
            type(c_ptr), value :: cell
            type(c_ptr), value :: column
            integer(c_int32_t) :: wg_cell_won
        end function
    end interface

    interface
        function wg_cell_claimed(cell, column) bind(c)
            import
            type(c_ptr), value :: cell
            type(c_ptr), value :: column
            integer(c_int32_t) :: wg_cell_claimed
        end function
    end interface

    interface
        function wg_cell_taken(cell, field, first, count, values) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_size_t), value :: field
            integer(c_size_t), value :: first
            integer(c_size_t), value :: count
            type(c_ptr), value :: values
            integer(c_int32_t) :: wg_cell_taken
        end function
    end interface

    interface
        function wg_cell_column(cell, field, column) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_int32_t), value :: field
            type(c_ptr), value :: column
            integer(c_int32_t) :: wg_cell_column
        end function
    end interface

    interface
        function wg_cell_set_object(cell, row, field, object) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_size_t), value :: row
            integer(c_int32_t), value :: field
            type(c_ptr), value :: object
            integer(c_int32_t) :: wg_cell_set_object
        end function
    end interface

    interface
        function wg_space_layer(space, layer, view) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_int32_t), value :: layer
            type(c_ptr), value :: view
            integer(c_int32_t) :: wg_space_layer
        end function
    end interface

    interface
        function wg_space_share_layer(space, layer, share) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_int32_t), value :: layer
            type(c_ptr), value :: share
            integer(c_int32_t) :: wg_space_share_layer
        end function
    end interface

    interface
        function wg_space_gather_layer(space, layer, values, size) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_int32_t), value :: layer
            type(c_ptr), value :: values
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_space_gather_layer
        end function
    end interface

    interface
        function wg_cell_read_grid(cell, layer, way, reach, places, values, &
                per_place) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_int32_t), value :: layer
            integer(c_int32_t), value :: way
            integer(c_size_t), value :: reach
            type(c_ptr), value :: places
            type(c_ptr), value :: values
            type(c_ptr), value :: per_place
            integer(c_int32_t) :: wg_cell_read_grid
        end function
    end interface

    interface
        function wg_cell_window(cell, layer, view) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_int32_t), value :: layer
            type(c_ptr), value :: view
            integer(c_int32_t) :: wg_cell_window
        end function
    end interface

    interface
        function wg_cell_site_numbers(cell, places, numbers) bind(c)
            import
            type(c_ptr), value :: cell
            type(c_ptr), value :: places
            type(c_ptr), value :: numbers
            integer(c_int32_t) :: wg_cell_site_numbers
        end function
    end interface

    interface
        function wg_cell_site_centres(cell, count, numbers, points) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_size_t), value :: count
            type(c_ptr), value :: numbers
            type(c_ptr), value :: points
            integer(c_int32_t) :: wg_cell_site_centres
        end function
    end interface

    interface
        function wg_cell_sites_beside(cell, way, reach, places, uniform, points) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_int32_t), value :: way
            integer(c_size_t), value :: reach
            type(c_ptr), value :: places
            type(c_ptr), value :: uniform
            type(c_ptr), value :: points
            integer(c_int32_t) :: wg_cell_sites_beside
        end function
    end interface

    interface
        function wg_cell_empty_sites(cell, layer, count, uniform, points) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_int32_t), value :: layer
            integer(c_size_t), value :: count
            type(c_ptr), value :: uniform
            type(c_ptr), value :: points
            integer(c_int32_t) :: wg_cell_empty_sites
        end function
    end interface

    interface
        function wg_cell_occupants(cell, place, found) bind(c)
            import
            type(c_ptr), value :: cell
            type(c_ptr), value :: place
            type(c_ptr), value :: found
            integer(c_int32_t) :: wg_cell_occupants
        end function
    end interface

    interface
        function wg_cell_deposit(cell, layer, way, places, values) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_int32_t), value :: layer
            integer(c_int32_t), value :: way
            type(c_ptr), value :: places
            type(c_ptr), value :: values
            integer(c_int32_t) :: wg_cell_deposit
        end function
    end interface

    interface
        function wg_tile_random_columns(tile, draws, values) bind(c)
            import
            type(c_ptr), value :: tile
            integer(c_size_t), value :: draws
            type(c_ptr), value :: values
            integer(c_int32_t) :: wg_tile_random_columns
        end function
    end interface

    interface
        function wg_tile_add_to_total(tile, number, values, count) bind(c)
            import
            type(c_ptr), value :: tile
            integer(c_size_t), value :: number
            type(c_ptr), value :: values
            integer(c_size_t), value :: count
            integer(c_int32_t) :: wg_tile_add_to_total
        end function
    end interface

    interface
        function wg_tile_total(tile, number, total) bind(c)
            import
            type(c_ptr), value :: tile
            integer(c_size_t), value :: number
            type(c_ptr), value :: total
            integer(c_int32_t) :: wg_tile_total
        end function
    end interface

    interface
        function wg_tile_last_total(tile, number, total) bind(c)
            import
            type(c_ptr), value :: tile
            integer(c_size_t), value :: number
            type(c_ptr), value :: total
            integer(c_int32_t) :: wg_tile_last_total
        end function
    end interface

    interface
        function wg_cell_links(cell, link_type, links) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_int32_t), value :: link_type
            type(c_ptr), value :: links
            integer(c_int32_t) :: wg_cell_links
        end function
    end interface

    interface
        function wg_cell_link_column(cell, link_type, field, column) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_int32_t), value :: link_type
            integer(c_int32_t), value :: field
            type(c_ptr), value :: column
            integer(c_int32_t) :: wg_cell_link_column
        end function
    end interface

    interface
        function wg_cell_partner_column(cell, field, column) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_int32_t), value :: field
            type(c_ptr), value :: column
            integer(c_int32_t) :: wg_cell_partner_column
        end function
    end interface

    interface
        function wg_cell_link_offsets(cell, link_type, offsets) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_int32_t), value :: link_type
            type(c_ptr), value :: offsets
            integer(c_int32_t) :: wg_cell_link_offsets
        end function
    end interface

    interface
        function wg_cell_link(cell, link_type, count, rows, partners, flags, &
                fields) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_int32_t), value :: link_type
            integer(c_size_t), value :: count
            type(c_ptr), value :: rows
            type(c_ptr), value :: partners
            integer(c_int32_t), value :: flags
            type(c_ptr), value :: fields
            integer(c_int32_t) :: wg_cell_link
        end function
    end interface

    interface
        function wg_cell_unlink(cell, link_type, count, rows, partners, flags) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_int32_t), value :: link_type
            integer(c_size_t), value :: count
            type(c_ptr), value :: rows
            type(c_ptr), value :: partners
            integer(c_int32_t), value :: flags
            integer(c_int32_t) :: wg_cell_unlink
        end function
    end interface

    interface
        function wg_space_link(space, link_type, count, from, to, fields) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_int32_t), value :: link_type
            integer(c_size_t), value :: count
            type(c_ptr), value :: from
            type(c_ptr), value :: to
            type(c_ptr), value :: fields
            integer(c_int32_t) :: wg_space_link
        end function
    end interface

    interface
        function wg_space_unlink(space, link_type, count, from, to) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_int32_t), value :: link_type
            integer(c_size_t), value :: count
            type(c_ptr), value :: from
            type(c_ptr), value :: to
            integer(c_int32_t) :: wg_space_unlink
        end function
    end interface

    interface
        function wg_space_links(space, link_type, count, ids, starts, capacity, &
                partners, fields) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_int32_t), value :: link_type
            integer(c_size_t), value :: count
            type(c_ptr), value :: ids
            type(c_ptr), value :: starts
            integer(c_size_t), value :: capacity
            type(c_ptr), value :: partners
            type(c_ptr), value :: fields
            integer(c_int32_t) :: wg_space_links
        end function
    end interface

    interface
        function wg_space_ids_in(space, kind, region, ids, capacity, count) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_int32_t), value :: kind
            type(c_ptr), value :: region
            type(c_ptr), value :: ids
            integer(c_size_t), value :: capacity
            type(c_ptr), value :: count
            integer(c_int32_t) :: wg_space_ids_in
        end function
    end interface

    interface
        function wg_space_nearest(space, kind, point, within, ids, capacity, &
                count) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_int32_t), value :: kind
            type(c_ptr), value :: point
            real(c_double), value :: within
            type(c_ptr), value :: ids
            integer(c_size_t), value :: capacity
            type(c_ptr), value :: count
            integer(c_int32_t) :: wg_space_nearest
        end function
    end interface

    interface
        function wg_cell_neighbours(cell, row, found) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_size_t), value :: row
            type(c_ptr), value :: found
            integer(c_int32_t) :: wg_cell_neighbours
        end function
    end interface

    interface
        function wg_cell_neighbour_lists(cell, first, rows, ends, slots, capacity) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_size_t), value :: first
            type(c_ptr), value :: rows
            type(c_ptr), value :: ends
            type(c_ptr), value :: slots
            integer(c_size_t), value :: capacity
            integer(c_int32_t) :: wg_cell_neighbour_lists
        end function
    end interface

    interface
        function wg_cell_block_count(cell, count) bind(c)
            import
            type(c_ptr), value :: cell
            type(c_ptr), value :: count
            integer(c_int32_t) :: wg_cell_block_count
        end function
    end interface

    interface
        function wg_cell_block(cell, index, block) bind(c)
            import
            type(c_ptr), value :: cell
            integer(c_size_t), value :: index
            type(c_ptr), value :: block
            integer(c_int32_t) :: wg_cell_block
        end function
    end interface

    interface
        function wg_cell_around(cell, point, radius, found) bind(c)
            import
            type(c_ptr), value :: cell
            type(c_ptr), value :: point
            real(c_double), value :: radius
            type(c_ptr), value :: found
            integer(c_int32_t) :: wg_cell_around
        end function
    end interface

    interface
        function wg_cell_nearest(cell, point, count, within, found) bind(c)
            import
            type(c_ptr), value :: cell
            type(c_ptr), value :: point
            integer(c_size_t), value :: count
            real(c_double), value :: within
            type(c_ptr), value :: found
            integer(c_int32_t) :: wg_cell_nearest
        end function
    end interface

    interface
        function wg_octree_params_init(params, size) bind(c)
            import
            type(c_ptr), value :: params
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_octree_params_init
        end function
    end interface

    interface
        function wg_flags_parse(names, flags) bind(c)
            import
            type(c_ptr), value :: names
            type(c_ptr), value :: flags
            integer(c_int32_t) :: wg_flags_parse
        end function
    end interface

    interface
        function wg_cell_query(cell, query, view) bind(c)
            import
            type(c_ptr), value :: cell
            type(c_ptr), value :: query
            type(c_ptr), value :: view
            integer(c_int32_t) :: wg_cell_query
        end function
    end interface

    interface
        function wg_space_create(world, params, fields, field_count, callbacks, space) bind(c)
            import
            type(c_ptr), value :: world
            type(c_ptr), value :: params
            type(c_ptr), value :: fields
            integer(c_size_t), value :: field_count
            type(c_ptr), value :: callbacks
            type(c_ptr), value :: space
            integer(c_int32_t) :: wg_space_create
        end function
    end interface

    interface
        function wg_space_create_from_schema(world, params, schema, callbacks, space) bind(c)
            import
            type(c_ptr), value :: world
            type(c_ptr), value :: params
            type(c_ptr), value :: schema
            type(c_ptr), value :: callbacks
            type(c_ptr), value :: space
            integer(c_int32_t) :: wg_space_create_from_schema
        end function
    end interface

    interface
        function wg_space_run(space, ticks, outcome) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_int64_t), value :: ticks
            type(c_ptr), value :: outcome
            integer(c_int32_t) :: wg_space_run
        end function
    end interface

    interface
        function wg_space_shut_down(space) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_int32_t) :: wg_space_shut_down
        end function
    end interface

    interface
        function wg_space_destroy(space) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_int32_t) :: wg_space_destroy
        end function
    end interface

    interface
        function wg_space_get_tick(space, tick) bind(c)
            import
            type(c_ptr), value :: space
            type(c_ptr), value :: tick
            integer(c_int32_t) :: wg_space_get_tick
        end function
    end interface

    interface
        function wg_space_params(space, params, size) bind(c)
            import
            type(c_ptr), value :: space
            type(c_ptr), value :: params
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_space_params
        end function
    end interface

    interface
        function wg_space_margin(space, margin) bind(c)
            import
            type(c_ptr), value :: space
            type(c_ptr), value :: margin
            integer(c_int32_t) :: wg_space_margin
        end function
    end interface

    interface
        function wg_space_gather(space) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_int32_t) :: wg_space_gather
        end function
    end interface

    interface
        function wg_space_state_hash(space, hash) bind(c)
            import
            type(c_ptr), value :: space
            type(c_ptr), value :: hash
            integer(c_int32_t) :: wg_space_state_hash
        end function
    end interface

    interface
        function wg_space_rank(space, rank) bind(c)
            import
            type(c_ptr), value :: space
            type(c_ptr), value :: rank
            integer(c_int32_t) :: wg_space_rank
        end function
    end interface

    interface
        function wg_checkpoint_save(path, space, events, user, user_size) bind(c)
            import
            type(c_ptr), value :: path
            type(c_ptr), value :: space
            type(c_ptr), value :: events
            type(c_ptr), value :: user
            integer(c_size_t), value :: user_size
            integer(c_int32_t) :: wg_checkpoint_save
        end function
    end interface

    interface
        function wg_checkpoint_save_parts(path, parts, count, user, user_size) bind(c)
            import
            type(c_ptr), value :: path
            type(c_ptr), value :: parts
            integer(c_size_t), value :: count
            type(c_ptr), value :: user
            integer(c_size_t), value :: user_size
            integer(c_int32_t) :: wg_checkpoint_save_parts
        end function
    end interface

    interface
        function wg_checkpoint_restore(path, space, events, user, user_size) bind(c)
            import
            type(c_ptr), value :: path
            type(c_ptr), value :: space
            type(c_ptr), value :: events
            type(c_ptr), value :: user
            type(c_ptr), value :: user_size
            integer(c_int32_t) :: wg_checkpoint_restore
        end function
    end interface

    interface
        function wg_checkpoint_restore_parts(path, parts, count, user, user_size) bind(c)
            import
            type(c_ptr), value :: path
            type(c_ptr), value :: parts
            integer(c_size_t), value :: count
            type(c_ptr), value :: user
            type(c_ptr), value :: user_size
            integer(c_int32_t) :: wg_checkpoint_restore_parts
        end function
    end interface

    interface
        function wg_checkpoint_check_types(parts, count) bind(c)
            import
            type(c_ptr), value :: parts
            integer(c_size_t), value :: count
            integer(c_int32_t) :: wg_checkpoint_check_types
        end function
    end interface

    interface
        function wg_checkpoint_check_path(path) bind(c)
            import
            type(c_ptr), value :: path
            integer(c_int32_t) :: wg_checkpoint_check_path
        end function
    end interface

    interface
        function wg_space_declare_message(space, message_type) bind(c)
            import
            type(c_ptr), value :: space
            type(c_ptr), value :: message_type
            integer(c_int32_t) :: wg_space_declare_message
        end function
    end interface

    interface
        function wg_space_note_message(space, message_type, size, is_read) bind(c)
            import
            type(c_ptr), value :: space
            type(c_ptr), value :: message_type
            integer(c_size_t), value :: size
            logical(c_bool), value :: is_read
            integer(c_int32_t) :: wg_space_note_message
        end function
    end interface

    interface
        function wg_events_allocate(events, birth, agent) bind(c)
            import
            type(c_ptr), value :: events
            type(c_ptr), value :: birth
            type(c_ptr), value :: agent
            integer(c_int32_t) :: wg_events_allocate
        end function
    end interface

    interface
        function wg_events_allocate_all(events, count, births, agents) bind(c)
            import
            type(c_ptr), value :: events
            integer(c_size_t), value :: count
            type(c_ptr), value :: births
            type(c_ptr), value :: agents
            integer(c_int32_t) :: wg_events_allocate_all
        end function
    end interface

    interface
        function wg_events_reschedule(events, agent, revision) bind(c)
            import
            type(c_ptr), value :: events
            integer(c_int64_t), value :: agent
            type(wg_revision), value :: revision
            integer(c_int32_t) :: wg_events_reschedule
        end function
    end interface

    interface
        function wg_events_swap_callback(events, agent, callback) bind(c)
            import
            type(c_ptr), value :: events
            integer(c_int64_t), value :: agent
            integer(c_int32_t), value :: callback
            integer(c_int32_t) :: wg_events_swap_callback
        end function
    end interface

    interface
        function wg_events_post(events, to, message, size) bind(c)
            import
            type(c_ptr), value :: events
            integer(c_int64_t), value :: to
            type(c_ptr), value :: message
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_events_post
        end function
    end interface

    interface
        function wg_events_post_at(events, to, arrival, message, size) bind(c)
            import
            type(c_ptr), value :: events
            integer(c_int64_t), value :: to
            type(wg_revision), value :: arrival
            type(c_ptr), value :: message
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_events_post_at
        end function
    end interface

    interface
        function wg_events_info(events, agent, info) bind(c)
            import
            type(c_ptr), value :: events
            integer(c_int64_t), value :: agent
            type(c_ptr), value :: info
            integer(c_int32_t) :: wg_events_info
        end function
    end interface

    interface
        function wg_events_get(events, agent_type, count, agents, data, size) bind(c)
            import
            type(c_ptr), value :: events
            integer(c_int32_t), value :: agent_type
            integer(c_size_t), value :: count
            type(c_ptr), value :: agents
            type(c_ptr), value :: data
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_events_get
        end function
    end interface

    interface
        function wg_events_list(events, agent_type, agents, capacity, count) bind(c)
            import
            type(c_ptr), value :: events
            integer(c_int32_t), value :: agent_type
            type(c_ptr), value :: agents
            integer(c_size_t), value :: capacity
            type(c_ptr), value :: count
            integer(c_int32_t) :: wg_events_list
        end function
    end interface

    interface
        function wg_batch_allocate(batch, birth, agent) bind(c)
            import
            type(c_ptr), value :: batch
            type(c_ptr), value :: birth
            type(c_ptr), value :: agent
            integer(c_int32_t) :: wg_batch_allocate
        end function
    end interface

    interface
        function wg_batch_answer(batch, revision) bind(c)
            import
            type(c_ptr), value :: batch
            type(wg_revision), value :: revision
            integer(c_int32_t) :: wg_batch_answer
        end function
    end interface

    interface
        function wg_batch_reschedule(batch, agent, revision) bind(c)
            import
            type(c_ptr), value :: batch
            integer(c_int64_t), value :: agent
            type(wg_revision), value :: revision
            integer(c_int32_t) :: wg_batch_reschedule
        end function
    end interface

    interface
        function wg_batch_swap_callback(batch, agent, callback) bind(c)
            import
            type(c_ptr), value :: batch
            integer(c_int64_t), value :: agent
            integer(c_int32_t), value :: callback
            integer(c_int32_t) :: wg_batch_swap_callback
        end function
    end interface

    interface
        function wg_batch_post(batch, from, to, message, size) bind(c)
            import
            type(c_ptr), value :: batch
            integer(c_int64_t), value :: from
            integer(c_int64_t), value :: to
            type(c_ptr), value :: message
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_batch_post
        end function
    end interface

    interface
        function wg_batch_post_at(batch, from, to, arrival, message, size) bind(c)
            import
            type(c_ptr), value :: batch
            integer(c_int64_t), value :: from
            integer(c_int64_t), value :: to
            type(wg_revision), value :: arrival
            type(c_ptr), value :: message
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_batch_post_at
        end function
    end interface

    interface
        function wg_batch_find(batch, agent) bind(c)
            import
            type(c_ptr), value :: batch
            integer(c_int64_t), value :: agent
            type(c_ptr) :: wg_batch_find
        end function
    end interface

    interface
        function wg_batch_random(batch, agent) bind(c)
            import
            type(c_ptr), value :: batch
            integer(c_int64_t), value :: agent
            type(wg_random) :: wg_batch_random
        end function
    end interface

    interface
        function wg_events_reschedule_all(events, count, agents, revisions) bind(c)
            import
            type(c_ptr), value :: events
            integer(c_size_t), value :: count
            type(c_ptr), value :: agents
            type(c_ptr), value :: revisions
            integer(c_int32_t) :: wg_events_reschedule_all
        end function
    end interface

    interface
        function wg_events_swap_callback_all(events, count, agents, callbacks) bind(c)
            import
            type(c_ptr), value :: events
            integer(c_size_t), value :: count
            type(c_ptr), value :: agents
            type(c_ptr), value :: callbacks
            integer(c_int32_t) :: wg_events_swap_callback_all
        end function
    end interface

    interface
        function wg_events_post_all(events, count, to, messages, size) bind(c)
            import
            type(c_ptr), value :: events
            integer(c_size_t), value :: count
            type(c_ptr), value :: to
            type(c_ptr), value :: messages
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_events_post_all
        end function
    end interface

    interface
        function wg_events_post_at_all(events, count, to, arrivals, messages, size) bind(c)
            import
            type(c_ptr), value :: events
            integer(c_size_t), value :: count
            type(c_ptr), value :: to
            type(c_ptr), value :: arrivals
            type(c_ptr), value :: messages
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_events_post_at_all
        end function
    end interface

    interface
        function wg_events_info_all(events, count, agents, infos) bind(c)
            import
            type(c_ptr), value :: events
            integer(c_size_t), value :: count
            type(c_ptr), value :: agents
            type(c_ptr), value :: infos
            integer(c_int32_t) :: wg_events_info_all
        end function
    end interface

    interface
        function wg_batch_allocate_all(batch, count, births, places) bind(c)
            import
            type(c_ptr), value :: batch
            integer(c_size_t), value :: count
            type(c_ptr), value :: births
            type(c_ptr), value :: places
            integer(c_int32_t) :: wg_batch_allocate_all
        end function
    end interface

    interface
        function wg_batch_reschedule_all(batch, count, agents, revisions) bind(c)
            import
            type(c_ptr), value :: batch
            integer(c_size_t), value :: count
            type(c_ptr), value :: agents
            type(c_ptr), value :: revisions
            integer(c_int32_t) :: wg_batch_reschedule_all
        end function
    end interface

    interface
        function wg_batch_swap_callback_all(batch, count, agents, callbacks) bind(c)
            import
            type(c_ptr), value :: batch
            integer(c_size_t), value :: count
            type(c_ptr), value :: agents
            type(c_ptr), value :: callbacks
            integer(c_int32_t) :: wg_batch_swap_callback_all
        end function
    end interface

    interface
        function wg_batch_post_all(batch, count, from, to, messages, size) bind(c)
            import
            type(c_ptr), value :: batch
            integer(c_size_t), value :: count
            type(c_ptr), value :: from
            type(c_ptr), value :: to
            type(c_ptr), value :: messages
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_batch_post_all
        end function
    end interface

    interface
        function wg_batch_post_at_all(batch, count, from, to, arrivals, messages, &
                size) bind(c)
            import
            type(c_ptr), value :: batch
            integer(c_size_t), value :: count
            type(c_ptr), value :: from
            type(c_ptr), value :: to
            type(c_ptr), value :: arrivals
            type(c_ptr), value :: messages
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_batch_post_at_all
        end function
    end interface

    interface
        function wg_batch_find_all(batch, agent_type, count, agents, data) bind(c)
            import
            type(c_ptr), value :: batch
            integer(c_int32_t), value :: agent_type
            integer(c_size_t), value :: count
            type(c_ptr), value :: agents
            type(c_ptr), value :: data
            integer(c_int32_t) :: wg_batch_find_all
        end function
    end interface

    interface
        function wg_batch_random_columns(batch, count, agents, draws, values) bind(c)
            import
            type(c_ptr), value :: batch
            integer(c_size_t), value :: count
            type(c_ptr), value :: agents
            integer(c_size_t), value :: draws
            type(c_ptr), value :: values
            integer(c_int32_t) :: wg_batch_random_columns
        end function
    end interface

    interface
        function wg_batch_random_columns_from(batch, count, agents, distribution, draws, values) bind(c)
            import
            type(c_ptr), value :: batch
            integer(c_size_t), value :: count
            type(c_ptr), value :: agents
            type(c_ptr), value :: distribution
            integer(c_size_t), value :: draws
            type(c_ptr), value :: values
            integer(c_int32_t) :: wg_batch_random_columns_from
        end function
    end interface

    interface
        function wg_batch_emit(batch, record_type, count, agents, records, size) bind(c)
            import
            type(c_ptr), value :: batch
            integer(c_int32_t), value :: record_type
            integer(c_size_t), value :: count
            type(c_ptr), value :: agents
            type(c_ptr), value :: records
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_batch_emit
        end function
    end interface

    interface
        function wg_events_define(events, definition, number) bind(c)
            import
            type(c_ptr), value :: events
            type(c_ptr), value :: definition
            type(c_ptr), value :: number
            integer(c_int32_t) :: wg_events_define
        end function
    end interface

    interface
        function wg_events_create(world, seed, events) bind(c)
            import
            type(c_ptr), value :: world
            integer(c_int64_t), value :: seed
            type(c_ptr), value :: events
            integer(c_int32_t) :: wg_events_create
        end function
    end interface

    interface
        function wg_events_destroy(events) bind(c)
            import
            type(c_ptr), value :: events
            integer(c_int32_t) :: wg_events_destroy
        end function
    end interface

    interface
        function wg_events_statistics(events, counts, size) bind(c)
            import
            type(c_ptr), value :: events
            type(c_ptr), value :: counts
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_events_statistics
        end function
    end interface

    interface
        function wg_events_run(events, end_iteration, outcome) bind(c)
            import
            type(c_ptr), value :: events
            integer(c_int64_t), value :: end_iteration
            type(c_ptr), value :: outcome
            integer(c_int32_t) :: wg_events_run
        end function
    end interface

    interface
        function wg_events_step(events, outcome) bind(c)
            import
            type(c_ptr), value :: events
            type(c_ptr), value :: outcome
            integer(c_int32_t) :: wg_events_step
        end function
    end interface

    interface
        function wg_events_next_revision(events, revision) bind(c)
            import
            type(c_ptr), value :: events
            type(c_ptr), value :: revision
            integer(c_int32_t) :: wg_events_next_revision
        end function
    end interface

    interface
        function wg_events_before_revision(events, hook, user) bind(c)
            import
            type(c_ptr), value :: events
            type(c_funptr), value :: hook
            type(c_ptr), value :: user
            integer(c_int32_t) :: wg_events_before_revision
        end function
    end interface

    interface
        function wg_world_engines_word(world, word) bind(c)
            import
            type(c_ptr), value :: world
            type(c_ptr), value :: word
            integer(c_int32_t) :: wg_world_engines_word
        end function
    end interface

    interface
        function wg_world_next_events(world, end, next) bind(c)
            import
            type(c_ptr), value :: world
            type(wg_revision), value :: end
            type(c_ptr), value :: next
            integer(c_int32_t) :: wg_world_next_events
        end function
    end interface

    interface
        function wg_world_run_events(world) bind(c)
            import
            type(c_ptr), value :: world
            integer(c_int32_t) :: wg_world_run_events
        end function
    end interface

    interface
        function wg_objects_create(world, run, user, objects) bind(c)
            import
            type(c_ptr), value :: world
            type(c_funptr), value :: run
            type(c_ptr), value :: user
            type(c_ptr), value :: objects
            integer(c_int32_t) :: wg_objects_create
        end function
    end interface

    interface
        function wg_objects_destroy(objects) bind(c)
            import
            type(c_ptr), value :: objects
            integer(c_int32_t) :: wg_objects_destroy
        end function
    end interface

    interface
        function wg_objects_define(objects, definition, number) bind(c)
            import
            type(c_ptr), value :: objects
            type(c_ptr), value :: definition
            type(c_ptr), value :: number
            integer(c_int32_t) :: wg_objects_define
        end function
    end interface

    interface
        function wg_objects_allocate(objects, object_type, id, object) bind(c)
            import
            type(c_ptr), value :: objects
            integer(c_int32_t), value :: object_type
            integer(c_int32_t), value :: id
            type(c_ptr), value :: object
            integer(c_int32_t) :: wg_objects_allocate
        end function
    end interface

    interface
        function wg_objects_schedule(objects, object, event, time) bind(c)
            import
            type(c_ptr), value :: objects
            type(c_ptr), value :: object
            type(c_funptr), value :: event
            type(c_ptr), value :: time
            integer(c_int32_t) :: wg_objects_schedule
        end function
    end interface

    interface
        function wg_objects_free(objects, object, was_made) bind(c)
            import
            type(c_ptr), value :: objects
            type(c_ptr), value :: object
            logical(c_bool), value :: was_made
            integer(c_int32_t) :: wg_objects_free
        end function
    end interface

    interface
        function wg_objects_next(objects, object, time) bind(c)
            import
            type(c_ptr), value :: objects
            type(c_ptr), value :: object
            type(c_ptr), value :: time
            integer(c_int32_t) :: wg_objects_next
        end function
    end interface

    interface
        function wg_objects_held_locks() bind(c)
            import
            type(c_ptr) :: wg_objects_held_locks
        end function
    end interface

    interface
        function wg_world_fail(world, message, payload) bind(c)
            import
            type(c_ptr), value :: world
            type(c_ptr), value :: message
            type(c_ptr), value :: payload
            integer(c_int32_t) :: wg_world_fail
        end function
    end interface

    interface
        function wg_world_unreported_failure(world) bind(c)
            import
            type(c_ptr), value :: world
            integer(c_int32_t) :: wg_world_unreported_failure
        end function
    end interface

    interface
        function wg_world_is_failing(world, is_failing) bind(c)
            import
            type(c_ptr), value :: world
            type(c_ptr), value :: is_failing
            integer(c_int32_t) :: wg_world_is_failing
        end function
    end interface

    interface
        function wg_world_failure_count(world, count) bind(c)
            import
            type(c_ptr), value :: world
            type(c_ptr), value :: count
            integer(c_int32_t) :: wg_world_failure_count
        end function
    end interface

    interface
        function wg_world_failure(world, index, failure) bind(c)
            import
            type(c_ptr), value :: world
            integer(c_size_t), value :: index
            type(c_ptr), value :: failure
            integer(c_int32_t) :: wg_world_failure
        end function
    end interface

    interface
        function wg_step_in_turn(user, worker) bind(c)
            import
            type(c_ptr), value :: user
            integer(c_int32_t), value :: worker
            integer(c_int32_t) :: wg_step_in_turn
        end function
    end interface

    interface
        function wg_world_interject(world, call, user) bind(c)
            import
            type(c_ptr), value :: world
            type(c_funptr), value :: call
            type(c_ptr), value :: user
            integer(c_int32_t) :: wg_world_interject
        end function
    end interface

    interface
        function wg_thread_id_slot() bind(c)
            import
            type(c_ptr) :: wg_thread_id_slot
        end function
    end interface

    interface
        function wg_random_stream(seed, owner, time) bind(c)
            import
            integer(c_int64_t), value :: seed
            integer(c_int64_t), value :: owner
            integer(c_int64_t), value :: time
            type(wg_random) :: wg_random_stream
        end function
    end interface

    interface
        function wg_random_bits(random) bind(c)
            import
            type(c_ptr), value :: random
            integer(c_int64_t) :: wg_random_bits
        end function
    end interface

    interface
        function wg_random_uniform(random) bind(c)
            import
            type(c_ptr), value :: random
            real(c_double) :: wg_random_uniform
        end function
    end interface

    interface
        function wg_random_draw(random, distribution, value) bind(c)
            import
            type(c_ptr), value :: random
            type(c_ptr), value :: distribution
            type(c_ptr), value :: value
            integer(c_int32_t) :: wg_random_draw
        end function
    end interface

    interface
        function wg_check_layouts(run, user) bind(c)
            import
            type(c_funptr), value :: run
            type(c_ptr), value :: user
            integer(c_int32_t) :: wg_check_layouts
        end function
    end interface

    interface
        function wg_space_record(space, path, every, fields, field_count) bind(c)
            import
            type(c_ptr), value :: space
            type(c_ptr), value :: path
            integer(c_int64_t), value :: every
            type(c_ptr), value :: fields
            integer(c_size_t), value :: field_count
            integer(c_int32_t) :: wg_space_record
        end function
    end interface

    interface
        function wg_space_end_recording(space) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_int32_t) :: wg_space_end_recording
        end function
    end interface

    interface
        function wg_events_define_record(events, record_type, number) bind(c)
            import
            type(c_ptr), value :: events
            type(c_ptr), value :: record_type
            type(c_ptr), value :: number
            integer(c_int32_t) :: wg_events_define_record
        end function
    end interface

    interface
        function wg_events_record(events, path) bind(c)
            import
            type(c_ptr), value :: events
            type(c_ptr), value :: path
            integer(c_int32_t) :: wg_events_record
        end function
    end interface

    interface
        function wg_events_end_recording(events) bind(c)
            import
            type(c_ptr), value :: events
            integer(c_int32_t) :: wg_events_end_recording
        end function
    end interface

    interface
        function wg_checkpoint_open(path, checkpoint) bind(c)
            import
            type(c_ptr), value :: path
            type(c_ptr), value :: checkpoint
            integer(c_int32_t) :: wg_checkpoint_open
        end function
    end interface

    interface
        function wg_checkpoint_describe(checkpoint, contents) bind(c)
            import
            type(c_ptr), value :: checkpoint
            type(c_ptr), value :: contents
            integer(c_int32_t) :: wg_checkpoint_describe
        end function
    end interface

    interface
        function wg_checkpoint_space(checkpoint, number, space) bind(c)
            import
            type(c_ptr), value :: checkpoint
            integer(c_size_t), value :: number
            type(c_ptr), value :: space
            integer(c_int32_t) :: wg_checkpoint_space
        end function
    end interface

    interface
        function wg_checkpoint_table(checkpoint, number, selection, table) bind(c)
            import
            type(c_ptr), value :: checkpoint
            integer(c_size_t), value :: number
            type(c_ptr), value :: selection
            type(c_ptr), value :: table
            integer(c_int32_t) :: wg_checkpoint_table
        end function
    end interface

    interface
        function wg_checkpoint_close(checkpoint) bind(c)
            import
            type(c_ptr), value :: checkpoint
            integer(c_int32_t) :: wg_checkpoint_close
        end function
    end interface

    interface
        function wg_space_set_restore_default(space, field, value, size) bind(c)
            import
            type(c_ptr), value :: space
            integer(c_int32_t), value :: field
            type(c_ptr), value :: value
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_space_set_restore_default
        end function
    end interface

    interface
        function wg_space_drop_stored_field(space, name) bind(c)
            import
            type(c_ptr), value :: space
            type(c_ptr), value :: name
            integer(c_int32_t) :: wg_space_drop_stored_field
        end function
    end interface

    interface
        function wg_space_table(space, selection, table) bind(c)
            import
            type(c_ptr), value :: space
            type(c_ptr), value :: selection
            type(c_ptr), value :: table
            integer(c_int32_t) :: wg_space_table
        end function
    end interface

    interface
        function wg_table_size(table, rows, columns) bind(c)
            import
            type(c_ptr), value :: table
            type(c_ptr), value :: rows
            type(c_ptr), value :: columns
            integer(c_int32_t) :: wg_table_size
        end function
    end interface

    interface
        function wg_table_column(table, number, column) bind(c)
            import
            type(c_ptr), value :: table
            integer(c_size_t), value :: number
            type(c_ptr), value :: column
            integer(c_int32_t) :: wg_table_column
        end function
    end interface

    interface
        function wg_table_label(table, column, label, text) bind(c)
            import
            type(c_ptr), value :: table
            integer(c_size_t), value :: column
            integer(c_size_t), value :: label
            type(c_ptr), value :: text
            integer(c_int32_t) :: wg_table_label
        end function
    end interface

    interface
        function wg_table_export(table, stream) bind(c)
            import
            type(c_ptr), value :: table
            type(c_ptr), value :: stream
            integer(c_int32_t) :: wg_table_export
        end function
    end interface

    interface
        function wg_table_write_parquet(table, path) bind(c)
            import
            type(c_ptr), value :: table
            type(c_ptr), value :: path
            integer(c_int32_t) :: wg_table_write_parquet
        end function
    end interface

    interface
        function wg_table_write_csv(table, path) bind(c)
            import
            type(c_ptr), value :: table
            type(c_ptr), value :: path
            integer(c_int32_t) :: wg_table_write_csv
        end function
    end interface

    interface
        function wg_table_destroy(table) bind(c)
            import
            type(c_ptr), value :: table
            integer(c_int32_t) :: wg_table_destroy
        end function
    end interface

    interface
        function wg_last_error() bind(c)
            import
            type(c_ptr) :: wg_last_error
        end function
    end interface

    interface
        function wg_version() bind(c)
            import
            type(c_ptr) :: wg_version
        end function
    end interface

    interface
        subroutine wg_set_last_error(message) bind(c)
            import
            type(c_ptr), value :: message
        end subroutine
    end interface

    interface
        function wg_lock_acquire(lock) bind(c)
            import
            type(c_ptr), value :: lock
            integer(c_int32_t) :: wg_lock_acquire
        end function
    end interface

    interface
        function wg_lock_acquire_contended(lock, file, line) bind(c)
            import
            type(c_ptr), value :: lock
            type(c_ptr), value :: file
            integer(c_int32_t), value :: line
            integer(c_int32_t) :: wg_lock_acquire_contended
        end function
    end interface

    interface
        function wg_lock_acquire_polling(lock, poll, user) bind(c)
            import
            type(c_ptr), value :: lock
            type(c_funptr), value :: poll
            type(c_ptr), value :: user
            integer(c_int32_t) :: wg_lock_acquire_polling
        end function
    end interface

    interface
        function wg_lock_try_acquire(lock) bind(c)
            import
            type(c_ptr), value :: lock
            integer(c_int32_t) :: wg_lock_try_acquire
        end function
    end interface

    interface
        function wg_lock_release(lock) bind(c)
            import
            type(c_ptr), value :: lock
            integer(c_int32_t) :: wg_lock_release
        end function
    end interface

    interface
        function wg_gate_open(gate) bind(c)
            import
            type(c_ptr), value :: gate
            integer(c_int32_t) :: wg_gate_open
        end function
    end interface

    interface
        function wg_gate_close(gate) bind(c)
            import
            type(c_ptr), value :: gate
            integer(c_int32_t) :: wg_gate_close
        end function
    end interface

    interface
        function wg_gate_wait(gate) bind(c)
            import
            type(c_ptr), value :: gate
            integer(c_int32_t) :: wg_gate_wait
        end function
    end interface

    interface
        function wg_gate_wait_polling(gate, poll, user) bind(c)
            import
            type(c_ptr), value :: gate
            type(c_funptr), value :: poll
            type(c_ptr), value :: user
            integer(c_int32_t) :: wg_gate_wait_polling
        end function
    end interface

    interface
        function wg_gate_is_open(gate, open) bind(c)
            import
            type(c_ptr), value :: gate
            type(c_ptr), value :: open
            integer(c_int32_t) :: wg_gate_is_open
        end function
    end interface

    interface
        subroutine wg_thread_park() bind(c)
            import
        end subroutine
    end interface

    interface
        function wg_world_observe(world, detail) bind(c)
            import
            type(c_ptr), value :: world
            integer(c_int32_t), value :: detail
            integer(c_int32_t) :: wg_world_observe
        end function
    end interface

    interface
        function wg_world_stats(world, stats, size) bind(c)
            import
            type(c_ptr), value :: world
            type(c_ptr), value :: stats
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_world_stats
        end function
    end interface

    interface
        function wg_world_worker_stats(world, worker, stats, size) bind(c)
            import
            type(c_ptr), value :: world
            integer(c_int32_t), value :: worker
            type(c_ptr), value :: stats
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_world_worker_stats
        end function
    end interface

    interface
        function wg_world_slowest_steps(world, steps, capacity, count) bind(c)
            import
            type(c_ptr), value :: world
            type(c_ptr), value :: steps
            integer(c_size_t), value :: capacity
            type(c_ptr), value :: count
            integer(c_int32_t) :: wg_world_slowest_steps
        end function
    end interface

    interface
        function wg_world_report(world, text) bind(c)
            import
            type(c_ptr), value :: world
            type(c_ptr), value :: text
            integer(c_int32_t) :: wg_world_report
        end function
    end interface

    interface
        function wg_world_write_timeline(world, path) bind(c)
            import
            type(c_ptr), value :: world
            type(c_ptr), value :: path
            integer(c_int32_t) :: wg_world_write_timeline
        end function
    end interface

    interface
        function wg_world_write_replay(world, path) bind(c)
            import
            type(c_ptr), value :: world
            type(c_ptr), value :: path
            integer(c_int32_t) :: wg_world_write_replay
        end function
    end interface

    interface
        function wg_span_begin(world, start) bind(c)
            import
            type(c_ptr), value :: world
            type(c_ptr), value :: start
            integer(c_int32_t) :: wg_span_begin
        end function
    end interface

    interface
        function wg_span_end(world, name, start) bind(c)
            import
            type(c_ptr), value :: world
            type(c_ptr), value :: name
            integer(c_int64_t), value :: start
            integer(c_int32_t) :: wg_span_end
        end function
    end interface

    interface
        function wg_world_create(config, world) bind(c)
            import
            type(c_ptr), value :: config
            type(c_ptr), value :: world
            integer(c_int32_t) :: wg_world_create
        end function
    end interface

    interface
        function wg_world_close(world) bind(c)
            import
            type(c_ptr), value :: world
            integer(c_int32_t) :: wg_world_close
        end function
    end interface

    interface
        function wg_world_destroy(world) bind(c)
            import
            type(c_ptr), value :: world
            integer(c_int32_t) :: wg_world_destroy
        end function
    end interface

    interface
        function wg_world_init_workers(world, init, user) bind(c)
            import
            type(c_ptr), value :: world
            type(c_funptr), value :: init
            type(c_ptr), value :: user
            integer(c_int32_t) :: wg_world_init_workers
        end function
    end interface

    interface
        function wg_world_run(world, run, outcome) bind(c)
            import
            type(c_ptr), value :: world
            type(c_ptr), value :: run
            type(c_ptr), value :: outcome
            integer(c_int32_t) :: wg_world_run
        end function
    end interface

    interface
        function wg_world_step(world, run, outcome) bind(c)
            import
            type(c_ptr), value :: world
            type(c_ptr), value :: run
            type(c_ptr), value :: outcome
            integer(c_int32_t) :: wg_world_step
        end function
    end interface

    interface
        function wg_world_step_closure(world, step, serial, user, outcome) bind(c)
            import
            type(c_ptr), value :: world
            type(c_ptr), value :: step
            type(c_funptr), value :: serial
            type(c_ptr), value :: user
            type(c_ptr), value :: outcome
            integer(c_int32_t) :: wg_world_step_closure
        end function
    end interface

    interface
        function wg_world_for_each_worker(world, body, user) bind(c)
            import
            type(c_ptr), value :: world
            type(c_funptr), value :: body
            type(c_ptr), value :: user
            integer(c_int32_t) :: wg_world_for_each_worker
        end function
    end interface

    interface
        function wg_world_for_each_worker_closure(world, body) bind(c)
            import
            type(c_ptr), value :: world
            type(c_ptr), value :: body
            integer(c_int32_t) :: wg_world_for_each_worker_closure
        end function
    end interface

    interface
        function wg_world_barrier(world) bind(c)
            import
            type(c_ptr), value :: world
            integer(c_int32_t) :: wg_world_barrier
        end function
    end interface

    interface
        function wg_world_parallel_for(world, count, body, user) bind(c)
            import
            type(c_ptr), value :: world
            integer(c_size_t), value :: count
            type(c_funptr), value :: body
            type(c_ptr), value :: user
            integer(c_int32_t) :: wg_world_parallel_for
        end function
    end interface

    interface
        function wg_world_request_stop(world) bind(c)
            import
            type(c_ptr), value :: world
            integer(c_int32_t) :: wg_world_request_stop
        end function
    end interface

    interface
        function wg_world_cancel_stop(world) bind(c)
            import
            type(c_ptr), value :: world
            integer(c_int32_t) :: wg_world_cancel_stop
        end function
    end interface

    interface
        function wg_world_running_word(world, word) bind(c)
            import
            type(c_ptr), value :: world
            type(c_ptr), value :: word
            integer(c_int32_t) :: wg_world_running_word
        end function
    end interface

    interface
        function wg_world_is_running(world, running) bind(c)
            import
            type(c_ptr), value :: world
            type(c_ptr), value :: running
            integer(c_int32_t) :: wg_world_is_running
        end function
    end interface

    interface
        function wg_world_threads(world, threads) bind(c)
            import
            type(c_ptr), value :: world
            type(c_ptr), value :: threads
            integer(c_int32_t) :: wg_world_threads
        end function
    end interface

    interface
        function wg_world_revision(world, revision) bind(c)
            import
            type(c_ptr), value :: world
            type(c_ptr), value :: revision
            integer(c_int32_t) :: wg_world_revision
        end function
    end interface

    interface
        function wg_world_config_init(config, size) bind(c)
            import
            type(c_ptr), value :: config
            integer(c_size_t), value :: size
            integer(c_int32_t) :: wg_world_config_init
        end function
    end interface

end module worldgate_c
