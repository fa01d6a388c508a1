"""End-to-end tests that hold for any store. Here the fixtures give each daemon PostgreSQL."""
# flake8: noqa: F401, F403
from e2e.test_crashes import (test_a_stop_under_load_acknowledges_all_that_it_learns,
                              test_random_kills_under_load)
from e2e.test_fairness import gated, test_a_client_that_vanishes_gets_no_job_but_the_one_begun
from e2e.test_forecasting import *
from e2e.test_learners import test_a_session_goes_on_the_same_after_a_kill_or_a_move
from e2e.test_limits import test_ten_thousand_sessions_in_a_little_memory
from e2e.test_operations import *
from e2e.test_scheduling import *
from e2e.test_systemd import (manager, short_path,
                              test_the_sandbox_allows_all_that_a_real_workload_asks_for)
from e2e.test_two_sessions import *
from e2e.test_watching import test_list_gives_each_monitors_state
from e2e.test_writers import (test_an_instance_lasts_as_long_as_its_session,
                              test_chains_belong_to_one_connection_and_session,
                              test_nothing_chained_is_learned_behind_a_refusal,
                              test_the_last_cursor_of_a_learned_trial_is_kept)
