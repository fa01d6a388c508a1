from matlunch.cli.main import run

run()
