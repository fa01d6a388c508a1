import {watchHeader} from "./header.js";
import {watchList} from "./list.js";
import {watchChosenSession} from "./session.js";
import {watchStatus} from "./status.js";

watchStatus();
watchHeader();
watchList();
watchChosenSession();
