! Runs the case that its argument names.
program main
    use worlds
    use cells
    use models
    use grids
    use records
    implicit none
    character(80) :: wanted

    call get_command_argument(1, wanted)
    if (chosen('workers_share_a_lock_and_the_serial_phase_ends_the_run')) &
        call workers_share_a_lock_and_the_serial_phase_ends_the_run()
    if (chosen('a_gate_holds_workers_until_it_opens')) &
        call a_gate_holds_workers_until_it_opens()
    if (chosen('a_loop_covers_1_to_n_once')) &
        call a_loop_covers_1_to_n_once()
    if (chosen('workers_meet_at_a_barrier')) &
        call workers_meet_at_a_barrier()
    if (chosen('every_failure_has_its_message')) &
        call every_failure_has_its_message()
    if (chosen('a_waiter_of_a_failed_world_gives_up')) &
        call a_waiter_of_a_failed_world_gives_up()
    if (chosen('searches_agree_with_brute_force')) &
        call searches_agree_with_brute_force()
    if (chosen('each_kind_of_field_goes_in_and_out')) &
        call each_kind_of_field_goes_in_and_out()
    if (chosen('entities_spawn_leave_and_send_messages')) &
        call entities_spawn_leave_and_send_messages()
    if (chosen('cell_callbacks_come_in_pairs')) &
        call cell_callbacks_come_in_pairs()
    if (chosen('a_failed_initialise_cell_is_not_deinitialised')) &
        call a_failed_initialise_cell_is_not_deinitialised()
    if (chosen('the_hosts_mistakes_are_refused')) &
        call the_hosts_mistakes_are_refused()
    if (chosen('ids_are_listed_whole_while_another_worker_spawns')) &
        call ids_are_listed_whole_while_another_worker_spawns()
    if (chosen('a_refused_schema_releases_its_transport')) &
        call a_refused_schema_releases_its_transport()
    if (chosen('a_mistake_in_a_tick_fails_the_world')) &
        call a_mistake_in_a_tick_fails_the_world()
    if (chosen('passes_run_in_their_groups')) &
        call passes_run_in_their_groups()
    if (chosen('queries_agree_with_brute_force')) &
        call queries_agree_with_brute_force()
    if (chosen('births_have_a_kind_and_can_copy')) &
        call births_have_a_kind_and_can_copy()
    if (chosen('a_wrong_kind_or_pass_is_named')) &
        call a_wrong_kind_or_pass_is_named()
    if (chosen('a_grid_pass_agrees_with_a_plain_loop')) &
        call a_grid_pass_agrees_with_a_plain_loop()
    if (chosen('entities_read_the_grid_and_deposit')) &
        call entities_read_the_grid_and_deposit()
    if (chosen('a_wrong_layer_is_named')) &
        call a_wrong_layer_is_named()
    if (chosen('a_restored_run_ends_as_an_unbroken_one')) &
        call a_restored_run_ends_as_an_unbroken_one()
    if (chosen('several_spaces_and_their_messages_share_a_file')) &
        call several_spaces_and_their_messages_share_a_file()
    if (chosen('a_wrong_checkpoint_call_is_refused')) &
        call a_wrong_checkpoint_call_is_refused()
    if (chosen('an_observer_counts_steps_and_spans')) &
        call an_observer_counts_steps_and_spans()

contains

    logical function chosen(name)
        character(*), intent(in) :: name
        if (wanted == '--list') print '(a)', name
        chosen = wanted == name
    end function

end program main
