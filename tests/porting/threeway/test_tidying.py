from porting.threeway.tidying.long_lines import with_lines_broken
from tests.support.row_energy import CUDA, LAMBDA, edit, ported

FULL_LINE = "".join(f"int {'x' * length};\n" for length in range(55, 70))
LONG = "  blend(first_picture, second_picture, weight_of_first, weight_of_second, the_result);\n"


def test_a_long_list_lines_up_with_its_bracket():
    wanted = LONG.replace(" the_result", "\n        the_result")
    assert with_lines_broken(FULL_LINE, FULL_LINE + LONG) == FULL_LINE + wanted


def test_a_long_list_hangs_where_the_twins_do():
    old = FULL_LINE + "void draw(\n    int x);\nvoid erase(\n    int y);\n"
    wanted = LONG.replace("(", "(\n      ").replace(", ", ",\n      ")
    assert with_lines_broken(old, old + LONG) == old + wanted


def test_a_twin_that_keeps_no_limit_gets_none():
    assert with_lines_broken("int x;\n", LONG) == LONG


def test_a_statement_under_a_new_condition_is_indented():
    after = edit(CUDA, "  partial[tid] = sum;", "  if (sum > 0.0f)\n  partial[tid] = sum;")
    assert "      if (sum > 0.0f)\n        partial[tid] = sum;\n" in ported(CUDA, after, LAMBDA)
